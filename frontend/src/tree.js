// The topic tree. The kernel owns the topics: this draws them, and asks for each change by path.
import { html, nothing } from "lit-html";
import { repeat } from "lit-html/directives/repeat.js";
import { styleMap } from "lit-html/directives/style-map.js";
import { button, count, number, openPanel, problem } from "./panel.js";

const leaf = (path) => path.split("/").at(-1);
const isUnder = (path, above) => path.startsWith(`${above}/`);

export function tree(widget) {
  const { model } = widget;
  const panel = openPanel(widget, "wb-tree", template);
  const $ = (selector) => panel.root.querySelector(selector);
  const folded = new Set();
  const topics = () => model.get("topics");
  const selected = () => (clicked ?? { path: model.get("selected") }).path;
  const focus = () => $("[role=treeitem][aria-selected=true]")?.focus({ preventScroll: true });
  let known = new Set(topics().map(({ path }) => path));
  let clicked, question, refusal, dragged;

  async function select(path) {
    const click = (clicked = { path });
    panel.draw();
    focus();
    await panel.ask("select", { path });
    if (clicked === click) clicked = null;
    panel.draw();
  }

  function pose(next) {
    [question, refusal] = [next, null];
    panel.draw();
    const box = $(".wb-question input");
    if (box) box.value = next.value;
    if (next) $(".wb-question :is(input, button)").focus();
    else focus();
    if (next?.action === "move") box.setSelectionRange(next.value.lastIndexOf("/") + 1, next.value.length);
  }

  async function change(action, payload) {
    const asked = question;
    if (asked?.sent) return;
    if (asked) asked.sent = true;
    refusal = (await panel.ask(action, payload)).problem;
    if (asked) asked.sent = false;
    if (question === asked && (!refusal || action === "delete")) {
      if (panel.root.contains(document.activeElement)) panel.root.focus({ preventScroll: true });
      question = null;
    }
    panel.draw();
    if (document.activeElement === panel.root) focus();
  }

  function askBeforeDeleting() {
    const topic = topics().find(({ path }) => path === selected());
    if (topic.size) pose({ ...topic, action: "delete" });
    else change("delete", { path: topic.path, size: 0, cases: "keep" });
  }

  function questionTemplate({ action, path, title, size, held }) {
    const confirm = () => change(action, { path, to: $(".wb-question input").value });
    const onKey = ({ key, isComposing }) => void (key === "Enter" && !isComposing && confirm());
    const cancel = button("Cancel", () => pose(null));
    if (action !== "delete") return html`<small>${title}</small><input aria-label=${title} dir="auto" @keydown=${onKey} />${button("OK", confirm)}${cancel}`;
    const choice = (words, cases) => button(words, () => change(action, { path, size, cases }));
    return html`<small>Delete ${leaf(path)}? It has ${count(size, "case")}${held ? `, ${number(held)} of them held out` : ""}.</small>
      ${choice("Move them up", "keep")}${choice("Retire them", "retire")}${cancel}`;
  }

  function fold(path, on) {
    if (path) folded[on ? "add" : "delete"](path);
    panel.draw();
  }

  function item({ path, shares, chip, tip }) {
    const depth = path ? path.split("/").length : 0;
    const branch = path && topics().some((other) => isUnder(other.path, path));
    const part = ([status, colour]) => html`<i style=${styleMap({ width: `${shares[status] * 100}%`, background: colour })}></i>`;
    function onDrop(event) {
      event.stopPropagation();
      change("move", { path: dragged, to: [path, leaf(dragged)].filter(Boolean).join("/") });
    }
    return html`<div role="treeitem" aria-level=${depth + 1} aria-selected=${path === selected()} aria-expanded=${branch ? !folded.has(path) : nothing}
      tabindex=${path === selected() ? 0 : -1} draggable=${Boolean(path)} .path=${path} style=${styleMap({ "padding-left": `${Math.max(depth - 1, 0) * 12}px` })}
      @click=${() => select(path)} @keydown=${onItemKey} @dragstart=${() => (dragged = path)} @dragend=${() => (dragged = undefined)} @drop=${onDrop}
      @dragover=${(event) => void (dragged && dragged !== path && (event.preventDefault(), event.stopPropagation()))}
      ><span class="wb-twist" @click=${() => fold(path, !folded.has(path))}>${branch ? (folded.has(path) ? "▸" : "▾") : ""}</span
      ><span class="wb-name" dir="auto" title=${path}>${leaf(path) || "All cases"}</span
      ><span class="wb-rollup" title=${tip}>${chip}<span>${Object.entries(model.get("colours")).map(part)}</span></span></div>`;
  }

  function onItemKey(event) {
    const { key, target } = event;
    if (!key.startsWith("Arrow")) return;
    event.preventDefault();
    if (key === "ArrowLeft" || key === "ArrowRight") fold(target.path, key === "ArrowLeft");
    else (key === "ArrowUp" ? target.previousElementSibling : target.nextElementSibling)?.click();
  }

  function template() {
    const path = selected();
    const shown = topics().filter((topic) => ![...folded].some((above) => isUnder(topic.path, above)));
    const rename = { action: "move", path, title: "New path. An existing one merges the two", value: path };
    return html`<div class="wb-bar">
        ${button("+ Topic", () => pose({ action: "add", title: "Path of the new topic", value: path && `${path}/` }))}
        ${button("Rename", () => pose(rename), { help: "Rename, move or merge", enabled: Boolean(path) })}
        ${button("Delete", askBeforeDeleting, { enabled: Boolean(path) })}
      </div>
      ${question ? html`<div class="wb-question">${questionTemplate(question)}</div>` : nothing}${problem(refusal)}
      <div role="tree" aria-label="Topics">${repeat(shown, (topic) => topic.path, item)}</div>`;
  }

  // A new topic is shown, wherever it was added.
  function onTopics() {
    const paths = topics().map(({ path }) => path);
    const wanted = [...paths.filter((path) => !known.has(path)), selected()];
    for (const above of folded) if (wanted.some((path) => isUnder(path, above))) folded.delete(above);
    known = new Set(paths);
    panel.draw();
  }

  panel.root.addEventListener("keydown", ({ key }) => key === "Escape" && pose(null));
  panel.draw();
  panel.watch("change:topics change:selected", onTopics);
  return () => (panel.ask("close"), panel.close());
}
