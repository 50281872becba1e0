// The topic tree. The kernel owns the topics: this draws them, and asks for each change.
import { make } from "./dom.js";
import STYLE from "./tree.css";

document.head.append(make("style", { textContent: STYLE }));
const leaf = (path) => path.split("/").at(-1);
const join = (...parts) => parts.filter(Boolean).join("/");

function render({ model, el, ask }) {
  const [bar, form] = ["wb-bar", "wb-form"].map((className) => make("div", { className }));
  const list = make("div", { role: "tree", ariaLabel: "Topics" });
  const problem = make("div", { className: "wb-problem", role: "alert" });
  const root = make("div", { className: "wb-tree tex2jax_ignore mathjax_ignore" }, bar, form, problem, list);
  const folded = new Set();
  const selected = () => model.get("selected");
  const button = (title, onclick, more) => make("button", { onclick, ...more }, title);
  const focus = () => list.querySelector("[aria-selected=true]")?.focus();
  const close = () => (form.replaceChildren(), (problem.textContent = ""), focus());
  let dragged;

  async function change(action, payload) {
    const reply = await ask(action, payload);
    if (reply.problem) problem.textContent = reply.problem;
    else close();
  }

  function askForPath(action, title, value) {
    const path = selected();
    const box = make("input", { value, ariaLabel: title, dir: "auto" });
    box.onkeydown = ({ key, isComposing }) => void (key === "Enter" && !isComposing && change(action, { path, to: box.value }));
    form.replaceChildren(make("small", {}, title), box);
    box.focus();
  }

  function askBeforeDeleting() {
    const { path, size } = model.get("topics").find((topic) => topic.path === selected());
    const choice = (title, cases) => button(title, () => change("delete", { path, cases }));
    // Hold-out cases are not counted here, so even an empty topic keeps whatever it has.
    if (!size) return change("delete", { path, cases: "keep" });
    const question = make("small", {}, `Delete ${leaf(path)}? It has ${size.toLocaleString("en")} ${size === 1 ? "case" : "cases"}.`);
    form.replaceChildren(question, choice("Move them up", "keep"), choice("Retire them", "retire"), button("Cancel", close));
    form.querySelector("button").focus();
  }

  function fold(path, on) {
    if (path) folded[on ? "add" : "delete"](path);
    draw();
  }

  function item({ path, shares, chip, tip }, at, topics) {
    const depth = path ? path.split("/").length : 0;
    const branch = path && topics[at + 1]?.path.startsWith(`${path}/`);
    const twist = make("span", { className: "wb-twist", onclick: () => fold(path, !folded.has(path)) }, branch && (folded.has(path) ? "▸" : "▾"));
    const parts = Object.entries(model.get("colours")).map(([status, colour]) => make("i", { style: `width:${shares[status] * 100}%;background:${colour}` }));
    const name = make("span", { className: "wb-name", dir: "auto", title: path }, leaf(path) || "All cases");
    const chosen = path === selected();
    return make(
      "div",
      {
        ...{ role: "treeitem", ariaLevel: depth + 1, ariaSelected: chosen, ariaExpanded: branch ? !folded.has(path) : null },
        ...{ path, tabIndex: chosen ? 0 : -1, draggable: Boolean(path), style: `padding-left:${Math.max(depth - 1, 0) * 12}px` },
        onclick: () => ask("select", { path }),
        ondragstart: () => (dragged = path),
        ondragend: () => (dragged = undefined),
        ondragover: (event) => void (dragged && dragged !== path && (event.preventDefault(), event.stopPropagation())),
        ondrop: (event) => (event.stopPropagation(), change("move", { path: dragged, to: join(path, leaf(dragged)) })),
      },
      twist,
      name,
      make("span", { className: "wb-rollup", title: tip }, chip, make("span", {}, ...parts)),
    );
  }

  function draw() {
    const focused = list.contains(document.activeElement);
    const hidden = ({ path }) => [...folded].some((above) => path.startsWith(`${above}/`));
    list.replaceChildren(...model.get("topics").map(item).filter((row) => !hidden(row)));
    for (const control of [...bar.children].slice(1)) control.disabled = !selected();
    if (focused) focus();
  }

  bar.append(
    button("＋ Topic", () => askForPath("add", "Path of the new topic", selected() && `${selected()}/`)),
    button("Rename", () => askForPath("move", "New path. An existing one merges the two", selected()), { title: "Rename, move or merge" }),
    button("Delete", askBeforeDeleting),
  );
  root.onkeydown = (event) => {
    const { key, target } = event;
    if ((event.ctrlKey || event.metaKey) && key === "s") return;
    event.stopPropagation(); // JupyterLab would take these keys as commands on the cell.
    if (key === "Escape") close();
    if (target.role !== "treeitem" || !key.startsWith("Arrow")) return;
    event.preventDefault();
    if (key === "ArrowLeft" || key === "ArrowRight") fold(target.path, key === "ArrowLeft");
    else (key === "ArrowUp" ? target.previousSibling : target.nextSibling)?.click();
  };
  el.append(root);
  draw();
  model.on("change:topics change:selected", draw);
  return () => model.off("change:topics change:selected", draw);
}

export default { render };
