// Shows the output that the kernel has drawn, and sends back what the person says about it.
import STYLE from "./review.css";

const KEYS = { p: "pass", f: "fail", s: "skip", b: "back", ArrowRight: "skip", ArrowLeft: "back" };
// The answer buttons are above the output, so that they stay under the pointer whatever its length.
const FRAME = `
<div class="bar"><b class="count"></b><progress></progress><span class="hint unfocused">Click here to use the keys</span></div>
<div class="bar">
  <button data-action="pass">✓ Pass <kbd>P</kbd></button>
  <button data-action="fail">✗ Fail <kbd>F</kbd></button>
  <button data-action="skip">Skip <kbd>S</kbd></button>
  <button data-action="back">Back <kbd>B</kbd></button>
  <button data-action="resume">Review the skipped</button>
  <input class="note" aria-label="Note" placeholder="Note (N), saved with your pass or fail">
</div>
<div class="page"></div>
<div class="case">
  <div class="bar">
    <label>Failure label <input class="label" size="20" placeholder="none"></label><datalist></datalist>
    <button class="open" aria-expanded="false">Edit criteria</button>
    <button data-action="reference">Use output as reference</button>
  </div>
  <div class="editor" hidden><div class="fields"></div><button class="save">Save criteria</button> <button class="cancel">Cancel</button></div>
</div>
<div class="message" role="status"></div>
<div class="previous"></div>`;

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function render({ model, el, ask }) {
  const drafts = new Map();
  const root = make("div", { className: "wb-review tex2jax_ignore mathjax_ignore", tabIndex: 0, innerHTML: FRAME });
  el.append(make("style", { textContent: STYLE }), root);
  const $ = (selector) => root.querySelector(selector);
  const button = (action) => $(`[data-action=${action}]`);
  const focus = () => root.focus({ preventScroll: true });
  let view, waiting;

  $("datalist").id = `wb-labels-${Math.random()}`;
  $("datalist").append(...model.get("labels").map((value) => make("option", { value })));
  $(".label").setAttribute("list", $("datalist").id);
  const fields = model.get("criteria").map(([name, placeholder]) => {
    const label = $(".fields").appendChild(make("label", { className: "hint", textContent: name }));
    return label.appendChild(make("textarea", { name, placeholder, rows: 1 }));
  });
  const typed = () => ($(".editor").hidden ? [] : fields.filter((field) => field.value !== field.dataset.stored));

  function say(text, problem = false) {
    $(".message").textContent = text;
    $(".message").classList.toggle("problem", problem);
  }

  function showEditor(open) {
    $(".editor").hidden = !open;
    $(".open").ariaExpanded = open;
    for (const field of open ? fields : []) {
      field.value = view.cells[field.name];
      field.dataset.stored = field.value; // As the browser holds it, with its own line ends.
    }
  }

  function draw() {
    const moved = view?.place !== model.get("view").place;
    view = model.get("view");
    const finished = !view.cells;
    $(".count").textContent = `${view.marked.toLocaleString()} of ${view.total.toLocaleString()} marked`;
    Object.assign($("progress"), { max: view.total || 1, value: view.marked });
    // The kernel's templates have escaped every value in these two.
    $(".page").innerHTML = view.page;
    $(".previous").innerHTML = view.previous;
    $(".page").classList.toggle("finished", finished);
    for (const part of [...["pass", "fail", "skip"].map(button), $(".note"), $(".case")]) part.hidden = finished;
    button("back").disabled = !view.place;
    button("resume").hidden = !finished || view.marked === view.total;
    if (!moved) return;
    $(".note").value = drafts.get(view.place) ?? view.note;
    $(".label").value = view.cells?.label ?? "";
    showEditor(false);
  }

  // One request at a time, in order. An answer given before the next output is up is refused: nobody has read that one.
  async function act(action, details = {}, done = "") {
    if (action !== "edit" && typed().length) return say("Save or cancel your changes to the criteria first.", true);
    const { place } = view;
    const note = $(".note").value;
    drafts.set(place, note); // A skip or a step back saves no mark, and must not lose the note.
    const earlier = waiting;
    const { promise, resolve } = Promise.withResolvers();
    waiting = promise;
    try {
      await earlier;
      if (place !== view.place) return;
      const { problem } = await ask("act", { action, place, note, ...details });
      say(problem ?? done, Boolean(problem));
      return !problem;
    } finally {
      resolve();
    }
  }

  async function press(action) {
    if (button(action).hidden || button(action).disabled) return;
    focus();
    const saved = await act(action, {}, action === "reference" ? "Saved as the case's reference, which a judge grades from now on. Edit criteria can clear it." : "");
    if (saved) showEditor(false);
  }

  for (const each of root.querySelectorAll("[data-action]")) each.onclick = () => press(each.dataset.action);
  $(".label").onchange = ({ target }) => act("edit", { cells: { label: target.value } }, "Label saved.");
  $(".open").onclick = () => $(".editor").hidden && showEditor(true);
  $(".cancel").onclick = () => {
    showEditor(false);
    say("");
    focus();
  };
  $(".save").onclick = async () => {
    const cells = Object.fromEntries(typed().map((field) => [field.name, field.value]));
    if (!(await act("edit", { cells }, "Criteria saved."))) return;
    showEditor(false);
    focus();
  };

  // JupyterLab would take these keys as commands on the cell. Only its save gets through.
  root.onkeydown = (event) => {
    const chord = event.ctrlKey || event.metaKey || event.altKey;
    if (chord && event.key === "s") return;
    event.stopPropagation();
    if (event.target.matches("input, textarea")) {
      const leaves = event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"));
      if (leaves && !event.isComposing) focus();
      return;
    }
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (chord || !(key === "n" || key in KEYS)) return;
    event.preventDefault();
    if (key === "n") $(".note").focus();
    else if (!event.repeat) press(KEYS[key]);
  };

  draw();
  model.on("change:view", draw);
  return () => model.off("change:view", draw);
}

export default { render };
