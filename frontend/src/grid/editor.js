// The one text box. It has the focus whenever the rows do, unseen until something is typed or a cell is opened.
// So the first key, an input method and the clipboard all reach it as they would any text field.
import { html, nothing } from "lit-html";
import { count, float, isChord, problem } from "../panel.js";
import { cellKey } from "./rows.js";

const HALF_TYPED = "Set field was left before Enter. Select the rows, and press Ctrl+Enter in this cell to apply it.";
const LABEL = "Rows. Arrow keys move, Enter edits, Alt+Down goes to the heading, Escape leaves";

export function openEditor(grid) {
  const { root, rows, selection } = grid;
  const box = () => root.querySelector(".wb-editor textarea");
  const inSight = new IntersectionObserver((entries) => box().parentElement.classList.toggle("wb-away", !entries.at(-1).isIntersecting));
  let edit, watched;
  let tabbed; // Where a run of Tabs began, and where it has got to.

  const hasFocus = () => document.activeElement === box();
  const focus = () => box().focus({ preventScroll: true });
  const typedOn = () => (box().value === edit.opened ? "" : box().value.trim().toLowerCase());
  const offered = () => (edit?.choices ?? []).filter((value) => value.toLowerCase().includes(typedOn()));

  // `replace` starts from what the box holds, as typing over a cell does. `fill` is for every selected row.
  function open({ replace = false, fill = false } = {}) {
    const { key, name } = selection.cursor;
    const column = rows.columns.find((each) => each.name === name);
    if (edit) return;
    if (!column?.editable) {
      box().value = "";
      return replace && column && rows.columns.some((each) => each.editable) && grid.complain(`The ${column.title} column cannot be edited.`);
    }
    const [draft, cell, keys] = [rows.draft(key, name), rows.cell(key, name), selection.keys];
    const refused = !replace && !fill && draft?.problem ? draft : null;
    const append = !replace && !fill && !cell.whole;
    const text = replace || fill ? "" : append ? (refused?.text ?? "") : cell.text;
    if (!replace) box().value = text;
    const amends = !(replace || fill || append || refused);
    const seen = { ...rows.seen(keys, [name]), ...(amends ? { [key]: { [name]: text } } : rows.seen([key], [name])) };
    const opened = (edit = { key, column, keys, seen, text, append, amends, replace, fill, refused, opened: replace ? null : box().value, marked: -1 });
    if (column.choice && name !== "tags")
      grid.ask("choices", { name }).then(({ choices = [] }) => ((opened.choices = choices.map(([value]) => value).filter(Boolean)), grid.draw()));
    focus();
    grid.moved(selection.cursor);
  }

  // `how` is "cancel", "away", "stay", "fill", or the way that the cursor goes: "down", "up", "left" or "right".
  function finish(how, value = box()?.value) {
    if (!edit) return;
    const { key, column, keys, seen, text, append, amends, fill, refused, opened } = edit;
    const several = fill || how === "fill";
    const untouched = value === opened; // The box has its own line ends, so the text as it came is what stands.
    edit = null;
    box().value = "";
    if (how === "cancel" && refused) discard(refused);
    if (fill && how === "away") {
      if (!untouched) rows.drafts.set(cellKey(key, column.name), { key, name: column.name, text: value, problem: HALF_TYPED });
    } else if (how !== "cancel" && (!untouched || refused || several)) {
      const written = { names: [column.name], text: untouched ? text : value, seen, append, amends: amends && !several };
      grid.write({ keys: several && !append ? keys : [key], ...written });
    }
    if (!fill && ["down", "up", "left", "right"].includes(how)) step(how, true);
    grid.draw();
  }

  function discard({ key, name, step }) {
    rows.drafts.delete(cellKey(key, name));
    if (grid.steps.at(-1) === step) grid.steps.pop();
    grid.status.problem = "";
    rows.arrange(key);
  }

  const runOfTabs = () => (tabbed?.to === cellKey(selection.cursor.key, selection.cursor.name) ? tabbed : {});

  // As in a spreadsheet, Enter after some Tabs returns to the column where they began. So does Tab at a row's end.
  function step(how, typed) {
    const [{ cursor }, { from = cursor.name, typing }] = [selection, runOfTabs()];
    const beside = ["left", "right"].includes(how) && selection.beside(cursor, how === "left" ? -1 : 1);
    const to = beside || (how === "left" ? cursor : selection.offset({ key: cursor.key, name: from }, how === "up" ? -1 : 1, 0));
    tabbed = beside ? { from, to: cellKey(to.key, to.name), typing: typing || typed } : null;
    selection.moveTo(to);
    grid.moved();
  }

  // What Tab does when no cell is open. At a row's end it leaves the rows, unless that row is being typed.
  function tab(backwards) {
    const stays = selection.beside(selection.cursor, backwards ? -1 : 1) || runOfTabs().typing;
    return stays && (() => step(backwards ? "left" : "right", false));
  }

  function onKey(event) {
    const { key, shiftKey, altKey } = event;
    if (!edit || event.isComposing || event.keyCode === 229 || (key === "Enter" && shiftKey)) return;
    const value = offered()[edit.marked] ?? box().value;
    const by = offered().length && { ArrowDown: 1, ArrowUp: -1 }[key];
    const typedOver = edit.replace && !by && !shiftKey && !value.includes("\n");
    if (key === "Enter" && altKey) document.execCommand("insertText", false, "\n");
    else if (key === "Enter") finish(isChord(event) ? "fill" : "down", value);
    else if (key === "Tab") finish(shiftKey ? "left" : "right", value);
    else if (key === "Escape") finish("cancel");
    else if (typedOver && ["ArrowDown", "ArrowUp"].includes(key)) finish(key === "ArrowUp" ? "up" : "down");
    else if (by) (edit.marked = Math.max(-1, Math.min(edit.marked + by, offered().length - 1))), grid.draw();
    else return;
    event.preventDefault();
  }

  function onInput({ isComposing }) {
    if (!edit) open({ replace: true });
    if (edit) Object.assign(edit, { marked: -1, isComposing });
    grid.moved(selection.cursor);
  }

  function hint() {
    if (!edit) return "";
    if (edit.fill) return `Sets ${edit.column.title} of ${count(edit.keys.length, "selected row")}`;
    if (edit.append) return "The cell's text is on its way from the kernel. What you type goes after it";
    if (edit.refused) return "Enter saves · Esc discards this text";
    return edit.column.choice ? "Pick one, or type a new value" : "Enter saves · Shift+Enter new line · Esc cancels";
  }

  function template() {
    const option = (value, at) => html`<div role="option" aria-selected=${at === edit.marked} @click=${() => finish("stay", value)}>${value}</div>`;
    return html`<div class="wb-editor" popover="manual" data-jp-suppress-context-menu ?data-open=${edit} @mousedown=${(event) => event.target === box() || event.preventDefault()}>
      <textarea dir="auto" rows="1" aria-label=${edit?.column.title ?? LABEL} spellcheck=${Boolean(edit && !edit.column.choice)}
        @keydown=${onKey} @input=${onInput} @compositionend=${() => edit && onInput({})} @focus=${grid.draw} @blur=${() => document.hasFocus() && finish("away")}></textarea>
      ${edit ? html`${problem(edit.refused?.problem)}<div class="wb-choices" role="listbox" tabindex="-1">${offered().map(option)}</div>` : nothing}
    </div>`;
  }

  // A long cell was opened before the kernel had sent all of it.
  function complete() {
    const { key, column } = edit;
    const { text, whole } = rows.saved(key, column.name);
    if (!whole || edit.isComposing || (rows.draft(key, column.name) && !edit.refused)) return;
    const untouched = !box().value;
    box().setRangeText(text, 0, 0, untouched ? "end" : "preserve");
    Object.assign(edit, { append: false, amends: !edit.refused, text, opened: untouched ? box().value : null, seen: { ...edit.seen, ...rows.seen([key], [column.name]) } });
    grid.draw();
  }

  function place() {
    const cell = grid.cells.element();
    if (!cell || !(edit || hasFocus())) return;
    const { left, top, width } = cell.getBoundingClientRect();
    if (cell !== watched) inSight.disconnect(), inSight.observe((watched = cell));
    box().parentElement.style.minWidth = edit ? `${width}px` : "";
    float(box().parentElement, left, top);
  }

  addEventListener("scroll", place, true);
  addEventListener("resize", place);
  return {
    template,
    open,
    finish,
    tab,
    hint,
    focus,
    hasFocus,
    box,
    isOpen: () => Boolean(edit),
    isChanged: () => Boolean(edit) && box().value !== edit.opened,
    drawn() {
      if (edit?.append) complete();
      place();
      root.querySelector(".wb-choices [aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    },
    close() {
      inSight.disconnect();
      removeEventListener("scroll", place, true);
      removeEventListener("resize", place);
    },
  };
}
