// The box in which a cell is typed. It floats over the grid, so rows can be redrawn under it.
import { float, make } from "./dom.js";

const HINT = "Enter saves · Shift+Enter new line · Esc cancels";
const CHOICE_HINT = "Pick one, or type a new value";

// `done(text, how)` is called once, with null for a cancelled edit. `choices` is a promise of values to offer.
export function openEditor(root, { where, title, caption, text, problem, choices, done }) {
  const { width, height } = where();
  const box = make("textarea", { value: text, dir: "auto", ariaLabel: title, rows: 1, spellcheck: !choices });
  const list = make("div", { className: "wb-choices", role: "listbox" });
  const complaint = problem && make("div", { className: "wb-problem", role: "alert" }, problem);
  const popup = make("div", { className: "wb-editor" }, box, complaint, list, make("small", {}, caption ?? (choices ? CHOICE_HINT : HINT)));
  popup.style.width = `${Math.max(width ?? 0, choices ? 260 : 420)}px`;
  box.style.minHeight = `${height ?? 32}px`;
  const remove = float(root, popup, where);
  const opened = box.value; // As the browser holds it, with its own line ends.
  let known = [];
  let offered = [];
  let marked = -1;

  function finish(value, how) {
    box.onblur = null;
    remove();
    done(value === opened ? text : value, how);
  }

  function offer() {
    const typed = box.value === opened ? "" : box.value.trim().toLowerCase();
    offered = known.filter((value) => value.toLowerCase().includes(typed));
    const option = (value, index) =>
      make("div", { role: "option", ariaSelected: index === marked, onclick: () => finish(value, "stay") }, value);
    list.replaceChildren(...offered.map(option));
    list.children[marked]?.scrollIntoView({ block: "nearest" });
  }

  popup.onmousedown = (event) => event.target === box || event.preventDefault();
  box.onblur = () => document.hasFocus() && finish(box.value, "away");
  box.oninput = () => ((marked = -1), offer());
  box.onkeydown = (event) => {
    const { key, shiftKey, altKey } = event;
    const value = offered[marked] ?? box.value;
    const step = offered.length && { ArrowDown: 1, ArrowUp: -1 }[key];
    if (event.isComposing || (key === "Enter" && shiftKey)) return;
    if (key === "Enter" && altKey) document.execCommand("insertText", false, "\n");
    else if (key === "Enter") finish(value, event.ctrlKey || event.metaKey ? "fill" : "down");
    else if (key === "Tab") finish(value, shiftKey ? "left" : "right");
    else if (key === "Escape") finish(null, "stay");
    else if (step) (marked = Math.max(-1, Math.min(marked + step, offered.length - 1))), offer();
    else return;
    event.preventDefault();
  };
  choices?.then((values) => ((known = values), offer()));
  box.focus({ preventScroll: true });
  box.setSelectionRange(opened.length, opened.length);
}
