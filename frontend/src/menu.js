// A list that drops from a button. Items with `checked` are ticked in place; any other closes the list.
import { float, make, under } from "./dom.js";

export function openMenu(root, anchor, items, refocus = () => anchor.focus()) {
  const entries = items.map(({ title, hint, checked, pick }) => {
    const parts = [make("span", { dir: "auto" }, title), make("small", {}, hint)];
    if (checked === undefined) return make("button", { onclick: () => (close(), pick()) }, ...parts);
    const box = make("input", { type: "checkbox", checked, onchange: () => pick(box.checked) });
    return make("label", {}, box, ...parts);
  });
  const menu = make("div", { className: "wb-menu", tabIndex: -1 }, ...entries);
  const controls = [...menu.querySelectorAll("input, button")];
  const remove = float(root, menu, under(anchor));

  function close() {
    menu.removeEventListener("focusout", leave);
    remove();
  }
  const leave = ({ relatedTarget }) => menu.contains(relatedTarget) || close();
  menu.addEventListener("focusout", leave);
  menu.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) controls.at((controls.indexOf(event.target) + step) % controls.length).focus();
    else if (event.key === "Escape") close(), refocus();
    else return;
    event.preventDefault();
  };
  (controls[0] ?? menu).focus({ preventScroll: true });
}
