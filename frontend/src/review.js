// Walks through a run's outputs. It holds the next ones, so the person reads on while a busy kernel has yet to save.
import { html, nothing } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import { live } from "lit-html/directives/live.js";
import { unsafeHTML } from "lit-html/directives/unsafe-html.js";
import { button, count, number, openPanel } from "./panel.js";

const [BEHIND, AHEAD] = [10, 40];
const [TYPING_PAUSE_MS, KEYED_LABELS] = [600, 9];
const SCROLLS = { ArrowDown: 48, ArrowUp: -48, PageDown: 300, PageUp: -300, " ": 300, End: 1e9, Home: -1e9 };

export async function review(widget) {
  const panel = openPanel(widget, "wb-review", template);
  const { root, drafts } = panel;
  const $ = (selector) => root.querySelector(selector);
  const criteria = widget.model.get("criteria");
  const labels = `wb-labels-${Math.random()}`;
  const pages = new Map();
  const focus = () => root.focus({ preventScroll: true });
  const page = () => pages.get(route[at]);
  const verdict = () => (draft("answer") ?? page())?.passed ?? null;
  const kept = (name) => [...drafts].filter(([key]) => key.endsWith(` ${name}`)).map(([, each]) => each);
  const draft = (name) => drafts.get(`${route[at]} ${name}`);
  const typed = (names) => names.filter(draft);
  const typedCriteria = () => typed(criteria.map(([name]) => name));
  let [route, at, editing, message] = [[], 0, false, {}];
  let progress, answered, pause;

  function say(text, problem = false) {
    message = { text, problem };
    panel.draw();
  }

  // `names` are the fields that the action saves. What was typed in them is kept until it has.
  async function act(action, names = [], done) {
    const position = route[at];
    if (action.name === "answer") drafts.set(`${position} answer`, { ...action, position }), (answered = position);
    const sent = typed(names).map((name) => [`${position} ${name}`, Object.assign(draft(name), { sent: true })]);
    const near = route.slice(Math.max(0, at - BEHIND), at + AHEAD).filter((each) => !pages.has(each));
    if (action.advance) go(1, false);
    const wanted = [...new Set([position, route[at], ...near])].filter((each) => each !== undefined);
    panel.draw();
    const reply = await panel.ask("act", { ...action, position, wanted, showing: route[at] ?? null });
    for (const [key, each] of sent) {
      if (reply.problem && !key.endsWith("answer")) Object.assign(each, { sent: false, seen: null });
      else if (drafts.get(key) === each) drafts.delete(key);
    }
    for (const each of reply.pages ?? []) pages.set(each.position, each);
    progress = reply.progress ?? progress;
    if (reply.problem) say(position === route[at] ? reply.problem : `An earlier output was not saved. ${reply.problem}`, true);
    else if (done && position === route[at]) say(done);
    panel.draw();
    return !reply.problem;
  }

  async function start() {
    ({ route, start: at } = await panel.ask("route"));
    answered = null;
    await act({ name: "look" });
  }

  function go(by, look = true) {
    at = Math.max(0, Math.min(at + by, route.length));
    editing = typedCriteria().length > 0;
    message = {};
    if (look) (answered = null), act({ name: "look" });
  }

  const note = () => draft("note")?.text ?? page().note;
  const commands = {
    pass: () => act({ name: "answer", passed: true, note: note(), advance: true }, ["answer", "note"]),
    fail: () => act({ name: "answer", passed: false, note: note(), advance: true }, ["answer", "note"]),
    skip: () => go(1),
    back: () => go(-1),
    unmark: () => act({ name: "answer", passed: null, note: note() }, ["answer", "note"], "The mark is taken back."),
  };

  function command(name) {
    focus();
    if (typedCriteria().some((each) => !draft(each).sent)) return say("Save or cancel your changes to the criteria first.", true);
    if (name !== "back" && !page()) return at < route.length && say("That did nothing: this output has not come from the kernel yet.", true);
    commands[name]();
  }

  function type(name, stored, { target }) {
    const key = `${route[at]} ${name}`;
    if (target.value === stored && !draft(name)?.sent) drafts.delete(key);
    else drafts.set(key, { text: target.value, seen: draft(name) ? draft(name).seen : stored });
    panel.draw();
  }

  // After a refusal the person has been told of the newer value, so saving again replaces it.
  function save(names, done) {
    const cells = Object.fromEntries(names.map((name) => [name, draft(name).text]));
    const seen = Object.fromEntries(names.map((name) => [name, draft(name).seen]).filter(([, text]) => text !== null));
    return act({ name: "edit", cells, seen }, names, done);
  }

  const isNew = (name) => draft(name) && !draft(name).sent;
  const saveLabel = () => isNew("label") && save(["label"], "Label saved.");
  const saveNote = () => isNew("note") && act({ name: "note", note: note() }, ["note"], "Note saved.");

  function typeNote(stored, event) {
    type("note", stored, event);
    clearTimeout(pause);
    pause = setTimeout(saveNote, TYPING_PAUSE_MS);
  }

  function giveLabel(label) {
    focus();
    if (label && page()) act({ name: "edit", cells: { label }, seen: {} }, ["label"], `Labelled ${label}.`);
  }

  function makeCase({ target }) {
    const turn = Number(target.closest("button[data-turn]")?.dataset.turn);
    if (!turn) return;
    focus();
    act({ name: "case", turn }, [], `Turn ${turn} is a regression case now. Give it a criterion in the set's table.`);
  }

  async function saveCriteria() {
    const position = route[at];
    focus();
    if ((await save(typedCriteria(), "Criteria saved.")) && position === route[at]) editing = typedCriteria().length > 0;
    panel.draw();
  }

  function cancelCriteria() {
    for (const [name] of criteria) drafts.delete(`${route[at]} ${name}`);
    editing = false;
    focus();
    say("");
  }

  function caseTemplate({ cells, undoable }) {
    const shown = (name) => live(draft(name)?.text ?? cells[name]);
    const area = ([name, help]) => html`<label><small>${name}</small><textarea rows="1" placeholder=${help} .value=${shown(name)} @input=${(event) => type(name, cells[name], event)}></textarea></label>`;
    const keyedLabel = (label, at) => button(html`${label} <kbd>${at + 1}</kbd>`, () => giveLabel(label), { pressed: label === cells.label });
    const reference = () => act({ name: "reference", seen: { reference: cells.reference } }, [], "Saved as the case's reference, which a judge grades from now on.");
    return html`<div class="wb-bar">
        <label>Failure label <input size="20" placeholder="none" list=${labels} .value=${shown("label")} @input=${(event) => type("label", cells.label, event)} @blur=${saveLabel} /></label>
        <datalist id=${labels}>${[...new Set([...progress.labels, ...widget.model.get("labels")])].map((value) => html`<option value=${value}></option>`)}</datalist>
        ${button("Edit criteria", () => ((editing = true), panel.draw()))}${button("Use output as reference", reference)}
        ${undoable ? button("Undo edit", () => act({ name: "undo" }, [], "Undid your last edit of this case."), { help: "Of this case's label, criteria or reference" }) : nothing}
      </div>
      ${progress.labels.length ? html`<div class="wb-bar wb-labels">${progress.labels.slice(0, KEYED_LABELS).map(keyedLabel)}</div>` : nothing}
      ${editing ? html`<div class="wb-fields">${criteria.map(area)}</div><div class="wb-bar">${button("Save criteria", saveCriteria)}${button("Cancel", cancelCriteria)}</div>` : nothing}`;
  }

  // The answer buttons are above the output, so that they stay under the pointer whatever its length.
  function template() {
    if (!progress) return nothing;
    const [shown, { marked, total }] = [page(), progress];
    const finished = at >= route.length;
    const control = (title, key, name, more) => button(html`${title} <kbd>${key}</kbd>`, () => command(name), { enabled: !finished, ...more });
    const answers = kept("answer").length;
    const unsaved = answers ? `Waiting for the kernel, with ${count(answers, "answer")} to save…` : "";
    // The kernel's templates have escaped every value in the pages.
    return html`<div class="wb-bar"><b class="wb-count">${number(marked)} of ${number(total)} marked</b><progress max=${total || 1} value=${marked}></progress>
        ${unsaved ? html`<small class="wb-late">${unsaved}</small>` : html`<small class="wb-unfocused">Click here to use the keys</small>`}</div>
      <div class="wb-bar">
        ${control("✓ Pass", "P", "pass", { pressed: verdict() === true })}${control("✗ Fail", "F", "fail", { pressed: verdict() === false })}
        ${control(verdict() === null ? "Skip" : "Next", "S", "skip")}${control("Back", "B", "back", { enabled: at > 0 })}
        ${finished && marked < total && !unsaved ? button("Review the skipped", () => (focus(), start())) : nothing}
        ${shown ? html`<input class="wb-note" aria-label="Note" placeholder="Note (N), saved as you type" .value=${live(note())} @input=${(event) => typeNote(shown.note, event)} @blur=${saveNote} />` : nothing}
        ${verdict() === null ? nothing : button("Unmark", () => command("unmark"), { help: "Take your pass or fail back" })}
      </div>
      <div role="status" class="wb-message ${message.problem ? "wb-problem" : ""}">${message.text}</div>
      <div class="wb-output" @click=${makeCase}>${keyed(route[at], finished && !unsaved ? unsafeHTML(progress.finished) : shown ? unsafeHTML(shown.html) : html`<p>Waiting for the kernel…</p>`)}</div>
      ${shown ? caseTemplate(shown) : nothing}
      <div class="wb-previous">${answered === route[at] || drafts.has(`${answered} answer`) ? nothing : unsafeHTML(pages.get(answered)?.previous ?? "")}</div>`;
  }

  function scroll(by) {
    const sides = [...root.querySelectorAll(".wb-output .wb-sides > div")];
    sides.findLast((side) => side.scrollHeight > side.clientHeight)?.scrollBy(0, by);
  }

  root.tabIndex = 0;
  root.addEventListener("keydown", (event) => {
    const { target, isComposing } = event;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const name = { p: "pass", f: "fail", s: "skip", b: "back", ArrowRight: "skip", ArrowLeft: "back" }[key];
    if (target.matches("input, textarea")) return !isComposing && (key === "Escape" || (key === "Enter" && target.matches("input"))) && focus();
    if (event.ctrlKey || event.metaKey || event.altKey || (key === " " && target !== root)) return;
    if (key === "n") $(".wb-note")?.focus();
    else if (/^[1-9]$/.test(key)) event.repeat || giveLabel(progress.labels[key - 1]);
    else if (key in SCROLLS) scroll(SCROLLS[key]);
    else if (!name) return;
    else if (!event.repeat) command(name);
    event.preventDefault();
  });
  // Answers and notes that an earlier panel's kernel never confirmed.
  for (const each of drafts.values()) each.sent = false;
  for (const { position, passed, note } of kept("answer")) {
    const { problem } = await panel.ask("act", { name: "answer", position, passed, note, showing: position });
    drafts.delete(`${position} answer`);
    if (!problem) drafts.delete(`${position} note`);
  }
  for (const [key, { text }] of [...drafts].filter(([key]) => key.endsWith(" note"))) {
    const position = parseInt(key);
    const { problem } = await panel.ask("act", { name: "note", position, note: text, showing: position });
    if (!problem) drafts.delete(key);
  }
  await start();
  return panel.close;
}
