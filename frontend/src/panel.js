// What every view has in common. A view is a function from its state to a template, in which every value stays text.
// Drawing it changes only what differs, so a control is never replaced under the pointer or the focus.
import { html, nothing, render } from "lit-html";

const DOUBLE_CLICK_MS = 500;
const panels = new Set();
let lastPress;
let repeated = false;
let released = Promise.resolve();

// The second half of a double click on a button does nothing, whatever has come to lie under the pointer since.
function onPress(event) {
  const { clientX: x, clientY: y, timeStamp: at, detail, target } = event;
  const near = lastPress && Math.hypot(x - lastPress.x, y - lastPress.y) < 6;
  repeated = near && (detail === 2 || at - lastPress.at < DOUBLE_CLICK_MS);
  if (repeated) return swallow(event);
  lastPress = target.closest?.(".wb-panel :is(button, [role=option])") && { x, y, at };
  if (lastPress) released = new Promise((done) => addEventListener("mouseup", () => setTimeout(done), { once: true, capture: true }));
}

function swallow(event) {
  if (!repeated || !event.detail) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("mousedown", onPress, true);
addEventListener("click", swallow, true);
addEventListener("dblclick", swallow, true);
addEventListener("beforeunload", (event) => {
  if ([...panels].some((panel) => panel.isUnsaved())) event.preventDefault();
});

// `drafts` holds what is typed and not saved. It starts with what an earlier view of the same thing had to leave.
// `ask` holds an answer back while a button is down, since the answer might move that button.
export function openPanel({ model, el, ask }, className, template) {
  const root = el.appendChild(document.createElement("div"));
  const home = model.get("home");
  let drawing = false;
  const panel = {
    root,
    home,
    drafts: new Map(),
    closed: false,
    isUnsaved: () => panel.drafts.size > 0,
    ask: (...request) => ask(...request).then((reply) => released.then(() => reply)),
    watch: (traits, then) => model.on(traits, () => released.then(then)),
    close() {
      panel.closed = true;
      if (!panel.drafts.size || !home) panels.delete(panel);
    },
    draw() {
      if (drawing) return queueMicrotask(panel.draw); // Removing the focused element runs its handlers.
      drawing = true;
      try {
        render(template(), root);
      } finally {
        drawing = false;
      }
    },
  };
  for (const other of panels) {
    if (!home || other.home !== home || !(other.closed || other.root.closest(".jupyter-widgets-disconnected"))) continue;
    for (const [key, draft] of other.drafts) panel.drafts.set(key, draft);
    panels.delete(other);
  }
  panels.add(panel);
  Object.assign(root, { className: `wb-panel ${className} tex2jax_ignore mathjax_ignore`, tabIndex: -1 });
  root.addEventListener("keydown", (event) => {
    if (!isSave(event)) event.stopPropagation();
    if (event.repeat && event.key === "Enter" && event.target.matches("button")) event.preventDefault(); // One press.
  });
  return panel;
}

export const isChord = (event) => (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
const isSave = (event) => isChord(event) && event.key === "s";
// Jupyter would take `dd` as "delete this cell", so only saving gets through. Notebook 7 hears a key before the panel does.
addEventListener("keydown", (event) => event.target.closest?.(".wb-panel")?.toggleAttribute("data-lm-suppress-shortcuts", !isSave(event)), true);
export const number = (value) => value.toLocaleString("en");
export const count = (size, noun) => `${number(size)} ${noun}${size === 1 ? "" : "s"}`;
export const problem = (text) => (text ? html`<div class="wb-problem" role="alert">${text}</div>` : nothing);

// A disabled button keeps the focus, so that the next key does not go to the notebook.
export const button = (title, press, { help, enabled = true, pressed } = {}) =>
  html`<button title=${help || nothing} aria-disabled=${!enabled} aria-pressed=${pressed ?? nothing} @click=${(event) => enabled && press(event)}>${title}</button>`;

// Shows a popover with its corner at a point, or as near as the window allows.
export function float(popup, left, top) {
  if (popup.isConnected && !popup.matches(":popover-open")) popup.showPopover();
  popup.style.left = `${Math.max(4, Math.min(left, innerWidth - popup.offsetWidth - 8))}px`;
  popup.style.top = `${Math.max(4, Math.min(top, innerHeight - popup.offsetHeight - 8))}px`;
}
