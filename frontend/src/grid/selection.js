// The cursor and the selected cells. They are rows' keys and columns' names, so no redraw can move them.
export class Selection {
  cursor = {}; // A new object whenever the person acts, which tells a late answer that they have moved on.
  corner = {};
  placed = false; // By the person, and not just put on the first row for a start.
  #keys = new Set();
  #names = [];

  constructor(rows) {
    this.rows = rows;
  }

  // In the order shown. The blank row counts only when it is alone.
  get keys() {
    const { place, blank } = this.rows;
    const keys = [...this.#keys].filter((key) => place(key) !== undefined && (key !== blank || this.#keys.size === 1));
    return keys.sort((a, b) => place(a) - place(b));
  }

  get columns() {
    return this.rows.columns.filter(({ name }) => this.#names.includes(name));
  }

  get size() {
    return this.#keys.size;
  }

  hasRow = (key) => this.#keys.has(key);
  has = (key, name) => this.#keys.has(key) && this.#names.includes(name);

  moveTo(cursor) {
    this.cursor = cursor;
    this.extendTo(cursor);
  }

  extendTo(corner, from = this.cursor) {
    const names = this.rows.columns.map(({ name }) => name);
    const between = (list, a, b) => list.slice(Math.min(a, b), Math.max(a, b) + 1);
    this.cursor = { ...this.cursor };
    this.corner = corner;
    this.#keys = new Set(between(this.rows.keys, this.rows.place(from.key), this.rows.place(corner.key)));
    this.#names = between(names, names.indexOf(from.name), names.indexOf(corner.name));
  }

  toggleRow({ key, name = this.cursor.name }) {
    if (!this.#keys.delete(key) || !this.#keys.size) this.#keys.add(key);
    if (!this.#names.includes(name)) this.#names = [name];
    this.cursor = this.corner = { key: this.hasRow(key) ? key : this.keys[0], name };
  }

  setColumns(names) {
    this.#names = names;
    this.cursor = { key: this.cursor.key, name: names.includes(this.cursor.name) ? this.cursor.name : names[0] };
    this.corner = { key: this.corner.key, name: names.at(-1) };
  }

  // Rows that have gone out of the list do not come back selected.
  prune() {
    for (const key of this.#keys) if (this.rows.place(key) === undefined) this.#keys.delete(key);
    if (this.rows.place(this.corner.key) === undefined) this.corner = this.cursor;
  }

  // The cell so many rows and columns away, or the last one that way.
  offset({ key, name }, down, across) {
    const { columns } = this.rows;
    const at = columns.findIndex((column) => column.name === name) + across;
    return { key: this.rows.at(this.rows.place(key) + down), name: columns[Math.max(0, Math.min(at, columns.length - 1))].name };
  }

  // Where Tab leads. In a table that can be edited, it passes over the cells that cannot.
  beside({ key, name }, across) {
    const editable = this.rows.columns.some((column) => column.editable);
    const stops = this.rows.columns.filter((column) => column.name === name || column.editable || !editable);
    const next = stops[stops.findIndex((column) => column.name === name) + across];
    return next && { key, name: next.name };
  }
}
