// The rows as the person sees them: the kernel's, with what has been typed and not saved laid over them.
const MOST_LOADED = 3000;

// The kernel knows a key that starts with a space for that of a new row, and keeps it as that row's key.
export const newKey = () => ` ${Math.random()}`;
export const isNew = (key) => key.startsWith(" ");
export const cellKey = (key, name) => `${name} ${key}`;

export class Rows {
  view; // The kernel's latest answer.
  order = []; // The kernel's keys.
  keys = []; // Those shown: also the blank row, and any that the person is holding on to.
  blank = newKey();
  shown = {}; // The person's choice of columns.
  #listed = new Set();
  #places = new Map();
  #loaded = new Map();
  #arranged;

  constructor(drafts) {
    this.drafts = drafts;
  }

  get columns() {
    return this.view.columns.filter(({ name, shown }) => this.shown[name] ?? shown);
  }

  place = (key) => this.#places.get(key);
  at = (place) => this.keys[Math.max(0, Math.min(place, this.keys.length - 1))];
  isListed = (key) => this.#listed.has(key);
  loaded = (key) => this.#loaded.get(key);
  isMissing = (key) => this.isListed(key) && this.loaded(key)?.revision !== this.view.revision;
  draft = (key, name) => this.drafts.get(cellKey(key, name));

  // The saved text of a cell, and whether that is all of it.
  saved(key, name) {
    const row = this.loaded(key);
    return { text: row?.cells[name] ?? "", whole: row ? !row.cut.includes(name) : !this.isListed(key) };
  }

  cell(key, name) {
    const [saved, draft] = [this.saved(key, name), this.draft(key, name)];
    if (!draft) return saved;
    return draft.append ? { text: saved.text + draft.text, whole: false } : { text: draft.text, whole: true };
  }

  // What the person is writing over, so that the kernel can tell if someone else has changed it.
  seen(keys, names) {
    const cells = (key) => Object.fromEntries(names.map((name) => [name, this.saved(key, name).text]));
    return Object.fromEntries(keys.filter((key) => keys.length === 1 || this.loaded(key)).map((key) => [key, cells(key)]));
  }

  // A row that the kernel has been asked to make, so that the cursor can go there at once.
  copyOf(key) {
    const copy = newKey();
    this.#loaded.set(copy, { cut: [], ...this.loaded(key), cells: { ...this.loaded(key)?.cells, id: undefined } });
    return copy;
  }

  // `base` is the order that the request said we had. `needed` rows keep their old cells until new ones come.
  take(view, base, needed) {
    const { edition, head, keys, tail } = view.order;
    if (edition !== this.view?.order.edition) {
      this.order = base.slice(0, head).concat(keys, base.slice(base.length - tail));
      this.#listed = new Set(this.order);
    }
    if (view.revision !== this.view?.revision || this.#loaded.size > MOST_LOADED)
      this.#loaded = new Map(needed.filter(this.loaded).map((key) => [key, this.loaded(key)]));
    for (const row of view.rows) this.#loaded.set(row.key, { ...row, revision: view.revision });
    for (const key of view.gone) if (this.loaded(key) || !isNew(key)) this.#loaded.set(key, { cells: {}, cut: [], ...this.loaded(key), gone: true });
    this.view = view;
  }

  // A row that has left the kernel's list stays where it was for as long as it has the cursor or unsaved text.
  arrange(cursor) {
    const held = new Set([cursor, ...[...this.drafts.values()].map(({ key }) => key)]);
    const place = (key) => this.place(key) ?? Infinity;
    const strays = [...held].filter((key) => key && key !== this.blank && !this.isListed(key)).sort((a, b) => place(a) - place(b));
    const arranged = JSON.stringify([this.view.order.edition, strays, this.blank]);
    if (arranged === this.#arranged) return;
    const keys = [...this.order];
    for (const key of strays) {
      const above = this.keys.slice(0, place(key)).findLast((other) => this.isListed(other) || strays.includes(other));
      keys.splice(isNew(key) && !this.loaded(key) ? keys.length : keys.indexOf(above) + 1, 0, key);
    }
    if (this.view.blank) keys.push(this.blank);
    this.keys = keys;
    this.#places = new Map();
    keys.forEach((key, at) => this.#places.set(key, at));
    this.#arranged = arranged;
  }
}
