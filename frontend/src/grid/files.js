// A case's files in the grid: their thumbnails, and dropping them on it.
import { html, nothing } from "lit-html";
import { newKey } from "./rows.js";

const MOST_SENT = 200 * 2 ** 20;
const STORED = /^(.+)\.[0-9a-f]{16}(\.\w+)$/;
const OF_CASES = /\.(csv|tsv|xlsx|jsonl?|ndjson|ya?ml|parquet|gz)$/i;

const contentOf = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. If it is a folder, drop the files in it.`));
    reader.onload = () => resolve({ name: file.name, data: reader.result.split(",")[1] ?? "" });
    reader.readAsDataURL(file);
  });

export function openFiles(grid) {
  const { root, rows } = grid;
  const thumbnails = new Map();
  const wanted = new Set();
  let asking = false;
  let over; // While files are held above the table: the key of the case under them, or null.

  async function send(files, then) {
    if (files.reduce((sum, { size }) => sum + size, 0) > MOST_SENT) return grid.complain("That is over 200 MB. Bring it in from a cell, with .extend() or .add().");
    await Promise.all(files.map(contentOf)).then(then, ({ message }) => grid.complain(message));
  }

  const upload = (file) => send([file], async ([content]) => grid.complain((await grid.ask("upload", content)).problem));

  function cell(text) {
    const names = text.split("\n");
    const chips = names.map((name) => {
      const [, stem, suffix] = name.match(STORED) ?? [];
      if (stem && !thumbnails.has(name)) wanted.add(name);
      const picture = thumbnails.get(name);
      return html`<span class="wb-file">${picture ? html`<img src=${picture} alt="" draggable="false" />` : nothing}${picture && names.length > 1 ? nothing : html`<span>${stem ? stem + suffix : name}</span>`}</span>`;
    });
    return html`<span class="wb-files-cell">${chips}</span>`;
  }

  // A few at a time, and only those still in sight, so that an edit never waits long behind them.
  async function drawn() {
    const names = [...wanted].slice(0, 4);
    wanted.clear();
    if (asking || !names.length) return;
    asking = true;
    const reply = await grid.ask("thumbnails", { names });
    for (const name of names) thumbnails.set(name, reply[name] ?? null);
    asking = false;
    grid.draw();
  }

  function hover(key) {
    if (key === over) return;
    over = key;
    root.classList.toggle("wb-dropping", key !== undefined);
    grid.draw();
  }

  // JupyterLab would otherwise take the files, or the browser open them in place of the notebook.
  function claims(event) {
    if (!rows.view?.drops || !event.dataTransfer.types.includes("Files")) return false;
    event.preventDefault();
    event.stopPropagation();
    return true;
  }

  function caseUnder({ target }) {
    const key = target.closest(".wb-row")?.key;
    return key === undefined || key === rows.blank ? null : key;
  }

  for (const type of ["dragenter", "dragover"]) root.addEventListener(type, (event) => claims(event) && hover(caseUnder(event)));
  root.addEventListener("dragleave", ({ relatedTarget }) => root.contains(relatedTarget) || hover(undefined));
  root.addEventListener("drop", (event) => {
    if (!claims(event)) return;
    const [key, files] = [caseUnder(event), [...event.dataTransfer.files]];
    hover(undefined);
    if (key === null && files.length === 1 && OF_CASES.test(files[0].name)) return upload(files[0]);
    grid.editor.focus();
    send(files, (contents) => grid.act({ name: "drop", keys: key === null ? [] : [key], files: contents, step: newKey() }, { leads: key === null }));
  });

  return {
    cell,
    drawn,
    upload,
    isTarget: (key) => over === key || (over === null && key === rows.blank),
    hint: () => (over === undefined ? "" : over === null ? "Drop to make a case of each image, PDF or text, or to import a file of cases" : `Drop to add to the files of row ${rows.place(over) + 1}`),
  };
}
