// The keyboard and the clipboard. Tabulator handles the arrows and Tab. Returns a function that stops listening.
export function listenToKeys(root, cells, does) {
  async function copy() {
    const { text } = await does.copy();
    const give = (event) => (event.preventDefault(), event.clipboardData.setData("text/plain", text));
    if (text === undefined) return;
    // Unlike navigator.clipboard, this also works on a server that is reached without https.
    document.addEventListener("copy", give, { once: true, capture: true });
    document.execCommand("copy");
  }

  // What a key does to the rows, or nothing if it is not ours.
  function commandFor({ key, shiftKey, ctrlKey, metaKey }) {
    const { row, column } = cells.corner("start");
    const last = { row: cells.rows().length - 1, column: cells.columns().length - 1 };
    const go = (to) => () => cells.select({ row, column, ...to });
    const cross = (by, atEdge, otherwise) => (atEdge && !shiftKey ? () => does.turn(by) || otherwise?.() : otherwise);
    if (ctrlKey || metaKey)
      return {
        a: () => cells.select({ row: 0, column: 0 }, last, false),
        c: copy,
        x: () => copy().then(does.clear),
        f: does.search,
        y: () => does.press("redo"),
        z: () => does.press(shiftKey ? "redo" : "undo"),
        home: cross(-Infinity, true, go({ row: 0 })),
        end: cross(Infinity, true, go({ row: last.row })),
      }[key.toLowerCase()];
    return {
      Enter: () => does.edit(),
      F2: () => does.edit(),
      Delete: does.clear,
      Backspace: does.clear,
      Escape: does.search,
      Home: go({ column: 0 }),
      End: go({ column: last.column }),
      ArrowUp: cross(-1, row === 0),
      ArrowDown: cross(1, row === last.row),
      PageUp: cross(-1, row === 0, go({ row: row - cells.IN_SIGHT })),
      PageDown: cross(1, row === last.row, go({ row: row + cells.IN_SIGHT })),
    }[key];
  }

  function onRows(event) {
    if (event.target !== cells.holder) return;
    const command = commandFor(event);
    const chord = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    const types = !chord && (event.key.length === 1 || ["Process", "Dead"].includes(event.key));
    if (!command && !types) return;
    event.stopPropagation();
    // A typed character is left to land in the editor, which has the focus by then.
    if (types) return does.edit(true);
    event.preventDefault();
    command();
  }

  function onPaste(event) {
    if (document.activeElement !== cells.holder) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.clipboardData.types.includes("text/plain")) does.paste(event.clipboardData.getData("text/plain"));
  }

  root.addEventListener("keydown", onRows, true);
  // JupyterLab would take `dd` as "delete this cell". Only saving gets through.
  root.addEventListener("keydown", (event) => {
    if (!((event.ctrlKey || event.metaKey) && event.key === "s")) event.stopPropagation();
    if (event.target.type === "search" && ["Enter", "ArrowDown"].includes(event.key)) event.preventDefault(), cells.focus();
  });
  // The browser sends a paste to wherever the text selection is, which need not be in the grid.
  document.addEventListener("paste", onPaste, true);
  return () => document.removeEventListener("paste", onPaste, true);
}
