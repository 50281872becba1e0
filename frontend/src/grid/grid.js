// The grid: what the person does goes to the kernel by key, and each answer brings the rows as they are after it.
import { html } from "lit-html";
import { count, openPanel } from "../panel.js";
import { openBars } from "./bars.js";
import { openCells } from "./cells.js";
import { openEditor } from "./editor.js";
import { openFiles } from "./files.js";
import { listenToKeys } from "./keys.js";
import { cellKey, isNew, newKey, Rows } from "./rows.js";
import { Selection } from "./selection.js";

const PATIENCE_MS = 1000;
const READING_MS = 2000;

export async function grid(widget) {
  const panel = openPanel(widget, "wb-grid", () => html`${bars.top()}${editor.template()}${cells.template()}${bars.bottom()}`);
  const { root, drafts } = panel;
  const rows = new Rows(drafts);
  const selection = new Selection(rows);
  const status = { said: "", problem: "", since: 0, trouble: "", slow: false, detailOf: null };
  const query = { search: "", filters: {}, preset: null, sort: null, descending: false };
  const unanswered = new Set();
  const steps = []; // The changes that the kernel has not confirmed, which Undo names to it.
  const grid = { ...panel, rows, selection, status, query, steps, chips: widget.model.get("chips"), draw, act, write, complain, moved, isPasting };
  const cells = (grid.cells = openCells(grid));
  const editor = (grid.editor = openEditor(grid));
  const bars = (grid.bars = openBars(grid));
  const files = (grid.files = openFiles(grid));
  let scope, patience;
  let entered = false; // Until the person comes into the table, it stays at its first row.

  function draw() {
    if (!rows.view || panel.closed) return;
    root.ariaBusy = unanswered.size ? true : null;
    panel.draw();
    cells.drawn();
    editor.drawn();
    bars.drawn();
    files.drawn();
    const behind = rows.view.revision < widget.model.get("revision") || status.detailOf !== selection.cursor.key;
    if (!unanswered.size && !status.trouble && (behind || cells.near().some(rows.isMissing))) act({ name: "look" });
  }

  function complain(problem) {
    Object.assign(status, { problem, said: "", since: performance.now() });
    draw();
  }

  // The person has moved the cursor or the selection.
  function moved(reveal = selection.corner) {
    if (performance.now() - status.since > READING_MS) status.problem = "";
    selection.placed = true;
    if (reveal) cells.reveal(reveal, true);
    draw();
  }

  // `leads` lets the answer move the cursor, to a row that the action made or off one that it removed.
  async function act(action, { leads = false } = {}) {
    if (action.name !== "look") Object.assign(status, { said: "", problem: "" });
    if (action.step && action.name !== "undo") steps.splice(0, Infinity, ...steps.filter(isWaiting), action.step);
    if (!unanswered.size) patience = setTimeout(() => ((status.slow = true), draw()), PATIENCE_MS);
    unanswered.add(action);
    await null; // The key that saves a cell also moves the cursor, and one answer can serve both.
    const [base, { cursor }, asked] = [rows.order, selection, structuredClone(query)];
    const held = [...cells.near().filter(rows.isMissing), ...[...drafts.values()].map(({ key }) => key)];
    const window = { query: asked, top: cells.first(), edition: rows.view?.order.edition, cursor: cursor.key, held };
    const answer = panel.ask("act", { ...action, window });
    draw();
    const reply = await answer;
    unanswered.delete(action);
    if (!unanswered.size) clearTimeout(patience), (status.slow = false);
    if (action.step && action.name !== "undo") settle(action.step, reply.problem);
    if (reply.problem && action.name !== "look") Object.assign(status, { problem: reply.problem, since: performance.now() });
    status.said = reply.said || reply.view?.notice || status.said;
    status.trouble = reply.trouble ?? (!reply.view && action.name === "look" ? reply.problem : "");
    if (reply.view) {
      const still = selection.cursor === cursor && !editor.isOpen();
      status.detailOf = cursor.key;
      show(reply.view, base, JSON.stringify([asked, reply.view.narrowings]), still, leads && !reply.problem);
    }
    draw();
    return !reply.problem;
  }

  function isPasting(key, name) {
    const reaches = ({ keys, names, selected: [height, width], text }) =>
      keys.slice(0, Math.max(height, text.trimEnd().split("\n").length)).includes(key) &&
      names.slice(0, Math.max(width, text.split("\n", 1)[0].split("\t").length)).includes(name);
    return [...unanswered].some((action) => action.name === "paste" && reaches(action));
  }

  const isWaiting = (step) => [...unanswered].some((action) => action.step === step);

  function show(view, base, newScope, still, leads) {
    const anchors = entered || cells.first() ? cells.anchors() : [];
    const place = rows.place(selection.cursor.key) ?? 0;
    const rescoped = scope !== newScope;
    const unplaced = selection.cursor.key === undefined || !(entered || anchors.length);
    rows.take(view, base, [...cells.near(), selection.cursor.key, ...[...drafts.values()].map(({ key }) => key)]);
    scope = newScope;
    const revealed = view.reveal && still && (leads || !editor.hasFocus()) && rows.isListed(view.reveal) ? view.reveal : null;
    const { key, name = rows.columns[0].name } = selection.cursor;
    const left = key === rows.blank ? rescoped : !rows.isListed(key) && !rows.draft(key, name);
    const moves = revealed || unplaced || (still && (leads || rescoped) && left);
    rows.arrange(moves ? null : key);
    if (moves && rows.keys.length) selection.moveTo({ key: revealed ?? rows.at(rescoped || unplaced ? 0 : place), name });
    else if (moves) selection.cursor = {};
    selection.prune();
    cells.keepInPlace(rescoped && still ? [] : anchors);
    entered ||= Boolean(revealed);
    if (revealed || (rescoped && editor.isOpen())) cells.reveal(selection.cursor);
  }

  // Shown at once, and kept until the kernel has saved it.
  function write({ keys, names, text, seen = rows.seen(keys, names), append = false, amends = false }) {
    const [step, { cursor }] = [newKey(), selection];
    const reinstate = keys.length === 1 && Boolean(rows.loaded(keys[0])?.gone && rows.draft(keys[0], names[0])?.problem);
    const main = keys.includes(cursor.key) ? cursor.key : keys[0];
    if (keys[0] === rows.blank && !text) return;
    for (const key of keys.filter((key) => key === main || rows.loaded(key)))
      for (const name of names) drafts.set(cellKey(key, name), { key, name, text, append, step, id: rows.loaded(key)?.cells.id, main: key === main });
    if (keys[0] === rows.blank) rows.blank = newKey();
    rows.arrange(cursor.key);
    act({ name: "set", keys, names, text, seen, append, amends, reinstate, step });
  }

  // Text that was refused stays in its cell. If it was meant for several, it stays in one.
  function settle(step, problem) {
    let kept = false;
    for (const [key, draft] of drafts) {
      if (draft.step !== step) continue;
      if (problem && draft.text && draft.main) (draft.problem = problem), (kept = true);
      else drafts.delete(key);
    }
    if (steps.includes(step) && !(kept && step === steps.at(-1))) steps.splice(steps.indexOf(step), 1);
  }

  // What was unsaved when an earlier table of this set closed, or lost its kernel.
  function adoptDrafts() {
    const left = [...drafts.values()];
    drafts.clear();
    for (const { key, id, problem, ...draft } of left.filter(({ text }) => text))
      drafts.set(cellKey(id ?? key, draft.name), { ...draft, key: id ?? key, id, step: null, problem: problem ?? "This was typed and never saved. Save it again." });
  }

  adoptDrafts();
  await act({ name: "look" });
  for (const [at, { key, name, text }] of drafts) if (!isNew(key) && rows.saved(key, name).text === text) drafts.delete(at);
  if (drafts.size) complain(`The last table here closed with ${count(drafts.size, "cell")} not saved.`);
  listenToKeys(grid);
  panel.isUnsaved = () => drafts.size > 0 || editor.isChanged() || [...unanswered].some(({ step }) => step);
  panel.watch("change:revision", draw);
  // Coming back to the table picks up what another kernel or an editor has changed.
  root.addEventListener("focusin", ({ relatedTarget }) => {
    entered = true;
    if (!root.contains(relatedTarget) && !unanswered.size) act({ name: "look" });
  });
  return () => {
    editor.finish("away");
    panel.close();
    cells.close();
    editor.close();
    bars.close();
  };
}
