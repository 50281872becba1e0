// The keyboard and the clipboard, while the rows have the focus and no cell is open.
import { isChord } from "../panel.js";
import { IN_SIGHT } from "./cells.js";
import { newKey } from "./rows.js";

const MOVES = {
  ...{ ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] },
  ...{ PageUp: [-IN_SIGHT, 0], PageDown: [IN_SIGHT, 0], Home: [0, -Infinity], End: [0, Infinity] },
};
const LEAPS = {
  ...{ Home: [-Infinity, 0], ArrowUp: [-Infinity, 0], End: [Infinity, 0], ArrowDown: [Infinity, 0] },
  ...{ ArrowLeft: [0, -Infinity], ArrowRight: [0, Infinity] },
};

const quoted = (cell) => (/^"|[\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
// A last line break keeps an empty last cell.
const asText = (block) => block.map((row) => row.map(quoted).join("\t")).join("\n") + (block.length > 1 ? "\n" : "");

export function listenToKeys(grid) {
  const { root, rows, selection, editor, bars } = grid;
  const editableNames = () => selection.columns.filter(({ editable }) => editable).map(({ name }) => name);
  let copied, fetched, fetching;

  function clear(keys = selection.keys, names = editableNames(), seen) {
    if (keys.length && names.length) grid.write({ keys, names, text: "", seen, amends: Boolean(seen) });
  }

  function move([down, across], extend) {
    const to = selection.offset(extend ? selection.corner : selection.cursor, down, across);
    selection[extend ? "extendTo" : "moveTo"](to);
    grid.moved();
  }

  function selectAll() {
    const { columns } = rows;
    selection.extendTo({ key: rows.at(Infinity), name: columns.at(-1).name }, { key: rows.at(0), name: columns[0].name });
    grid.moved(null);
  }

  // Nothing if the key is not ours. So Tab at the end of a row leaves the rows, and a letter lands in the editor.
  function commandFor(event) {
    const { key, shiftKey, altKey } = event;
    const { cursor } = selection;
    const way = (isChord(event) ? LEAPS : MOVES)[key];
    if (key === "Escape" || (isChord(event) && key === "f")) return bars.focusSearch;
    if (cursor.key === undefined) return;
    if (altKey && ["ArrowUp", "ArrowDown"].includes(key)) return () => bars.focusHeading(cursor.name);
    if (way) return () => move(way, shiftKey);
    if (isChord(event) && key.toLowerCase() === "a") return selectAll;
    if (key === "Tab") return editor.tab(shiftKey);
    if (key === "Enter" || key === "F2") return () => editor.open();
    if (key === "Delete" || key === "Backspace") return () => (clear(), grid.moved(cursor));
  }

  // A cut empties its cells only once their whole text is on the clipboard.
  async function copy(event) {
    const [keys, names] = [selection.keys, selection.columns.map(({ name }) => name)];
    const [cleared, asked] = [event.type === "cut" ? editableNames() : [], JSON.stringify([keys, names, rows.view.revision])];
    let block = keys.every((key) => names.every((name) => rows.cell(key, name).whole))
      ? keys.map((key) => names.map((name) => rows.cell(key, name).text))
      : fetched?.asked === asked && fetched.block;
    if (block) event.clipboardData.setData("text/plain", (copied = asText(block)));
    else if (!(block = await copyFromKernel(keys, names, asked))) return;
    const seen = Object.fromEntries(keys.map((key, row) => [key, Object.fromEntries(names.map((name, at) => [name, block[row][at]]))]));
    clear(keys, cleared, seen);
  }

  async function copyFromKernel(keys, names, asked) {
    fetching = true;
    grid.status.said = "Copying…";
    grid.draw();
    const { block, problem } = await grid.ask("cells", { keys, names });
    fetching = false;
    if (problem) return grid.complain(problem);
    fetched = { asked, block };
    try {
      await navigator.clipboard.writeText((copied = asText(block)));
    } catch {
      return grid.complain("The cells have arrived, and the browser wants the key pressed again to copy them.");
    }
    Object.assign(grid.status, { said: "Copied", problem: "" });
    grid.draw();
    return block;
  }

  // The kernel reads the text. It is told every row and column that the text could reach, as they stand now.
  async function paste({ clipboardData }) {
    const text = clipboardData.getData("text/plain");
    const [keys, columns] = [selection.keys, selection.columns];
    if (!editableNames().length || !clipboardData.types.includes("text/plain")) return;
    if (fetching) return grid.complain("Nothing was pasted: the copy is still waiting for the kernel.");
    const scattered = rows.place(keys.at(-1)) - rows.place(keys[0]) >= keys.length;
    if (scattered && text.trimEnd().split("\n").length > keys.length) return grid.complain("Nothing was pasted: there are more lines than selected rows.");
    // Cells that were copied here line up with the columns that cannot be edited. Others pass over those.
    const takes = (column) => column.editable || text === copied;
    const names = rows.columns.slice(rows.columns.indexOf(columns[0])).filter(takes).map(({ name }) => name);
    const after = rows.place(keys.at(-1)) + 1;
    const below = rows.keys.slice(after, after + text.split(/[\r\n]/).length);
    const reached = [...keys, ...below].filter((key) => key !== rows.blank);
    const refused = [...rows.drafts].filter(([, { key, name, problem }]) => problem && selection.has(key, name));
    const selected = [keys.length, columns.filter(takes).length];
    // Pasted into the blank row, it becomes that row, so that what is typed beside it goes to the same case.
    if (keys[0] === rows.blank) reached.push(rows.blank), (rows.blank = newKey()), rows.arrange(selection.cursor.key);
    const action = { name: "paste", keys: reached, names, selected, text, copied: text === copied, seen: rows.seen(reached, names), step: newKey() };
    if (!(await grid.act(action, { leads: true }))) return;
    for (const [at, draft] of refused) if (rows.drafts.get(at) === draft) rows.drafts.delete(at);
    grid.draw();
  }

  const whenIdle = (handle) => (event) => {
    if (event.target === editor.box() && !editor.isOpen() && !event.defaultPrevented) handle(event);
  };
  root.addEventListener("keydown", whenIdle((event) => {
    const command = commandFor(event);
    if (command) event.preventDefault(), command();
  }));
  for (const [type, handle] of Object.entries({ copy, cut: copy, paste }))
    root.addEventListener(type, whenIdle((event) => {
      event.preventDefault();
      event.stopPropagation();
      if (selection.keys.length) handle(event), grid.moved(type === "copy" ? null : selection.cursor);
    }));
}
