// One page of rows in Tabulator, which draws them, resizes columns and tracks the selection.
import {
  FormatModule,
  FrozenColumnsModule,
  InteractionModule,
  KeybindingsModule,
  ResizeColumnsModule,
  ResizeTableModule,
  SelectRangeModule,
  Tabulator,
} from "tabulator-tables";
import { make } from "./dom.js";

Tabulator.registerModule([
  ...[FormatModule, FrozenColumnsModule, InteractionModule, KeybindingsModule],
  ...[ResizeColumnsModule, ResizeTableModule, SelectRangeModule],
]);

const ROW = 42;
const HEADER = 30;
const IN_SIGHT = 9;
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const clamp = (value, length) => Math.max(0, Math.min(value, length - 1));

export async function openCells(element, { chips, heading, rejected, selected, opened }) {
  let columns = [];
  let rows = [];

  function content(column, cell) {
    const row = cell.getData();
    const refusal = rejected(row._key, column.name);
    const text = refusal?.text ?? row[column.name] ?? "";
    const chip = column.chip && Object.hasOwn(chips, text) && chips[text];
    const shown = make("div", { className: "wb-cell", dir: "auto" }, text);
    cell.getElement().title = refusal?.problem ?? row._tips?.[column.name] ?? "";
    cell.getElement().classList.toggle("wb-rejected", Boolean(refusal));
    if (chip) shown.prepend(make("b", { className: "wb-chip", style: `background:${chip[0]}` }, chip[1]));
    if (row._flag && column === columns[0]) shown.prepend(make("span", { className: "wb-flag" }, row._flag));
    if (column.name === "input" && !text) shown.append(make("i", {}, row._blank ? "Type to add a case" : "(empty)"));
    return shown;
  }

  const table = new Tabulator(element, {
    index: "_key",
    layout: "fitColumns",
    height: HEADER + ROW,
    rowHeight: ROW,
    nestedFieldSeparator: false,
    selectableRange: true,
    selectableRangeRows: true,
    selectableRangeAutoFocus: false,
    keybindings: { scrollPageUp: false, scrollPageDown: false, scrollToStart: false, scrollToEnd: false },
    rowHeader: { field: "_number", width: 48, frozen: true, resizable: false, cssClass: "wb-number" },
    columns: [],
  });
  await new Promise((built) => table.on("tableBuilt", built));
  const holder = element.querySelector(".tabulator-tableholder");
  const ranges = table.modules.selectRange;
  const cellAt = (row, column) => table.getRows()[row]?.getCell(columns[column].name);
  holder.ariaLabel = "Rows. Arrow keys move, Escape leaves";
  table.on("rangeChanged", selected);
  table.on("cellMouseDown", (event) => (event.preventDefault(), holder.focus({ preventScroll: true })));
  table.on("cellDblClick", opened);

  // The first column of Tabulator's is the row number.
  const corner = (end) => ({ row: ranges.activeRange?.[end].row ?? 0, column: (ranges.activeRange?.[end].col ?? 1) - 1 });

  function select(start, end = start, scroll = true) {
    const [first, last] = [start, end].map((at) => cellAt(clamp(at.row, rows.length), clamp(at.column, columns.length)));
    if (!first) return;
    ranges.selecting = "cell";
    ranges.resetRanges().getComponent().setBounds(first, last);
    if (!scroll) return;
    const top = clamp(end.row, rows.length) * ROW;
    holder.scrollTop = Math.min(top, Math.max(holder.scrollTop, top + ROW - holder.clientHeight));
    const { offsetLeft: left, offsetWidth: width } = last.getColumn().getElement();
    holder.scrollLeft = Math.min(left - 48, Math.max(holder.scrollLeft, left + width - holder.clientWidth));
  }

  async function draw(newColumns, newRows) {
    const [start, end] = [corner("start"), corner("end")];
    const relaid = !same(columns, newColumns);
    const kept = !relaid && rows.length === newRows.length && newRows.every((row, at) => row._key === rows[at]._key);
    const before = rows;
    rows = newRows;
    if (kept) {
      for (const [at, row] of table.getRows().entries()) if (!same(before[at], rows[at])) redraw(row, rows[at]);
      return;
    }
    if (relaid) {
      const names = [start, end].map((at) => columns[at.column]?.name);
      columns = newColumns;
      [start.column, end.column] = names.map((name) => columns.findIndex((column) => column.name === name));
      table.setColumns(
        columns.map((column) => ({
          field: column.name,
          minWidth: column.width,
          widthGrow: column.width >= 150 ? column.width / 40 : 1,
          titleFormatter: () => heading(column),
          formatter: (cell) => content(column, cell),
        })),
      );
    }
    const overflows = columns.reduce((sum, { width }) => sum + width, 48) > element.clientWidth;
    const height = HEADER + ROW * Math.min(rows.length, IN_SIGHT) + (overflows ? 14 : 2);
    if (height !== table.options.height) table.setHeight(height);
    await table.replaceData(structuredClone(rows));
    select(start, end, false);
  }

  function redraw(row, data) {
    row.update({ _flag: "", _blank: false, ...data });
    row.reformat();
    ranges.layoutElement();
  }

  return {
    holder,
    draw,
    select,
    corner,
    IN_SIGHT,
    rows: () => rows,
    columns: () => columns,
    focus: () => holder.focus({ preventScroll: true }),
    repaint: () => table.getRows("visible").forEach((row) => redraw(row, row.getData())),
    close: () => table.destroy(),
    // The selected rows and columns, in the order shown.
    selection() {
      const spans = rows.length ? ranges.ranges.map((range) => range.rect) : [];
      return {
        rows: rows.filter((_, at) => spans.some(({ top, bottom }) => top <= at && at <= bottom)),
        columns: columns.filter((_, at) => spans.some(({ left, right }) => left <= at + 1 && at + 1 <= right)),
        ragged: spans.some(({ left, right }) => left !== spans[0].left || right !== spans[0].right),
      };
    },
    // Worked out, since the cell's own element may not be drawn yet.
    rectangle({ row, column }) {
      const { left, width } = table.getColumn(columns[column].name).getElement().getBoundingClientRect();
      return { left, width, height: ROW, top: holder.getBoundingClientRect().top + row * ROW - holder.scrollTop };
    },
  };
}
