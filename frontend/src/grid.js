// The grid. The kernel owns the rows: this shows one page of them, and sends back what the user does, by key.
import BASE from "tabulator-tables/dist/css/tabulator_simple.min.css";
import { openBars } from "./bars.js";
import { openCells } from "./cells.js";
import { make, under } from "./dom.js";
import { openEditor } from "./editor.js";
import STYLE from "./grid.css";
import { listenToKeys } from "./keys.js";
import { openMenu } from "./menu.js";
import { upload } from "./upload.js";

document.head.append(make("style", { textContent: `.wb-grid { ${BASE} }\n${STYLE}` }));

const MOVES = { down: [1, 0], left: [0, -1], right: [0, 1] };
// A number for a key tells the kernel that the row is new.
const blankRow = () => ({ _key: Math.random(), _blank: true, _number: "＋" });

async function render({ model, el, ask }) {
  const root = make("div", { className: "wb-grid tex2jax_ignore mathjax_ignore" });
  const view = { query: { search: "", filters: {}, preset: null, sort: null, descending: false }, shown: {}, start: 0, all: false };
  const refusals = new Map();
  const bars = openBars(root, { view, ask, reload, press });
  const [body, empty, detail] = ["", "wb-empty", "wb-detail"].map((className) => make("div", { className }));
  let page, editing, looking, tabbedFrom;
  let blank = blankRow();
  let queue = Promise.resolve();
  let queued = 0;

  root.append(bars.top, body, empty, bars.bottom, detail);
  el.append(root);
  const cells = await openCells(body, {
    chips: model.get("chips"),
    heading: bars.heading,
    rejected: (key, name) => refusals.get(`${key}/${name}`),
    selected() {
      view.all = false;
      clearTimeout(looking);
      looking = setTimeout(follow, 30);
    },
    opened: () => edit(),
  });
  const active = () => ({ row: cells.rows()[cells.corner("start").row], column: cells.columns()[cells.corner("start").column] });

  // Requests go one at a time. Only the last one's page is drawn, so an older page never covers newer typing.
  function send(action, details = {}) {
    const payload = structuredClone({ ...view, ...details });
    const slow = setTimeout(() => bars.say("Waiting for the kernel. A change is not saved until it answers.", true), 2000);
    queued += 1;
    root.ariaBusy = true;
    queue = queue.then(async () => {
      const reply = await ask(action, payload);
      clearTimeout(slow);
      queued -= 1;
      root.ariaBusy = queued ? true : null;
      if (reply.problem || "said" in reply || root.querySelector(".wb-said").textContent.startsWith("Waiting"))
        bars.say(reply.problem ?? reply.said ?? "", Boolean(reply.problem));
      if (reply.rows && !queued) await draw(reply);
      else if (!reply.rows && action !== "page") reload();
      return reply;
    });
    return queue;
  }

  async function reload(changes) {
    Object.assign(view, changes);
    await send("page");
    if (changes) cells.select({ row: 0, column: cells.corner("start").column });
  }

  async function draw(latest) {
    page = latest;
    view.start = page.start;
    const rows = page.rows.map((row, at) => ({ ...row, _number: page.start + at + 1 }));
    if (page.blank && page.start + page.step >= page.total) rows.push(blank);
    await cells.draw(page.columns.filter(({ shown }) => shown), rows);
    const revealed = rows.findIndex((row) => row._key === page.reveal);
    if (revealed >= 0) cells.select({ row: revealed, column: cells.corner("start").column });
    empty.textContent = page.total ? "" : page.size ? "No row matches. Clear the search or a filter." : page.empty;
    follow();
  }

  async function follow() {
    if (!page) return;
    bars.draw(page, cells.selection().rows.filter((row) => !row._blank).length);
    const key = active().row?._key;
    const html = key === undefined ? "" : await ask("detail", { key });
    // The kernel's templates have escaped every value in it.
    if (key === active().row?._key && html !== detail.shown) detail.innerHTML = detail.shown = html.problem ? "" : html;
  }

  // What is selected, and what the user saw there.
  function chosen(rows = cells.selection().rows, columns = cells.selection().columns) {
    if (rows.length > 1) rows = rows.filter((row) => !row._blank);
    const seen = Object.fromEntries(rows.map((row) => [row._key, Object.fromEntries(columns.map(({ name }) => [name, row[name]]))]));
    return { keys: rows.map((row) => row._key), names: columns.map(({ name }) => name), seen };
  }

  const choicesFor = ({ name, choice }) =>
    choice && name !== "tags" ? ask("choices", { name }).then(({ choices }) => choices.map(([value]) => value).filter(Boolean)) : null;

  // `replace` starts from nothing, as typing over a cell does.
  async function edit(replace = false) {
    const { row, column } = active();
    if (editing || !row || !column?.editable) return;
    const at = cells.corner("start");
    const place = `${row._key}/${column.name}`;
    const refusal = refusals.get(place);
    const [one, many] = [chosen([row], [column]), { ...chosen(undefined, [column]), all: view.all }];
    let stored = row[column.name] ?? "";
    editing = true;
    if (!replace && row._long?.includes(column.name)) {
      ({ text: stored } = await ask("cell", { key: row._key, name: column.name }));
      if (stored === undefined) return void (editing = false);
      one.seen[row._key][column.name] = stored;
    }
    cells.select(cells.corner("end"));
    cells.select(at, many.keys.length > 1 ? cells.corner("end") : at, false);
    let rectangle;
    openEditor(root, {
      where: () => (rectangle = cells.columns()[at.column] ? cells.rectangle(at) : rectangle),
      title: column.title,
      text: replace ? "" : (refusal?.text ?? stored),
      problem: refusal?.problem,
      choices: choicesFor(column),
      async done(text, how) {
        editing = false;
        if (refusals.delete(place)) cells.repaint(), bars.say("");
        if (how !== "away") cells.focus();
        const changed = text !== null && (text !== stored || how === "fill");
        const saving = changed && send("set", { ...(how === "fill" ? many : { ...one, all: false }), text });
        if (changed) await showAtOnce(row, column, text);
        step(how, at);
        const { problem } = await saving;
        if (problem) refuse(row._blank ? blank._key : row._key, column, { text, problem }, how !== "away");
      },
    });
  }

  function showAtOnce(row, column, text) {
    const rows = cells.rows().map((each) => (each._key === row._key ? { ...each, [column.name]: text, _blank: false } : each));
    if (row._key === blank._key) rows.push((blank = blankRow()));
    return cells.draw(cells.columns(), rows);
  }

  // As in a spreadsheet, Enter after some Tabs returns to the column where they began.
  function step(how, at) {
    const [down, across] = MOVES[how] ?? [];
    if (down !== undefined) cells.select({ row: at.row + down, column: down ? (tabbedFrom ?? at.column) : at.column + across });
    tabbedFrom = across > 0 ? (tabbedFrom ?? at.column) : undefined;
  }

  async function refuse(key, column, refusal, reopen) {
    await queue;
    refusals.set(`${key}/${column.name}`, refusal);
    cells.repaint();
    const row = cells.rows().findIndex((each) => each._key === key);
    if (editing || !reopen || row < 0) return;
    cells.select({ row, column: cells.columns().findIndex(({ name }) => name === column.name) });
    edit();
  }

  function setField(anchor, column, selection, { text = "", problem } = {}) {
    const title = `${column.title} of ${(selection.all ? page.total : selection.keys.length).toLocaleString("en")} selected`;
    async function done(typed, how) {
      cells.focus();
      if (typed === null || (how === "away" && !typed)) return;
      const reply = await send("set", { ...selection, text: typed });
      if (reply.problem) setField(anchor, column, { ...selection, seen: {} }, { text: typed, problem: reply.problem });
    }
    openEditor(root, { where: anchor, title, caption: `Sets ${title}`, text, problem, choices: choicesFor(column), done });
  }

  async function press(action, button) {
    if (action === "all") {
      view.all = true;
      bars.draw(page, page.total);
      cells.focus();
    } else if (action === "add") {
      await reload({ start: page.total });
      cells.select({ row: Infinity, column: 0 });
      edit();
    } else if (action === "field") {
      const anchor = under(button);
      const item = (column) => ({
        title: column.title,
        hint: column.help,
        pick: () => setField(anchor, column, { ...chosen(undefined, [column]), all: view.all }),
      });
      const editable = page.columns.filter((column) => column.editable);
      openMenu(root, button, editable.toSorted((a, b) => b.choice - a.choice).map(item), cells.focus);
    } else if (action === "upload") {
      bars.say((await upload(ask)) ?? "", true);
    } else if (action.startsWith("field ")) {
      const column = page.columns.find(({ name }) => action === `field ${name}`);
      setField(under(button), column, { ...chosen(undefined, [column]), all: view.all, seen: {} });
    } else if (page.buttons.some((each) => each.action === action)) {
      cells.focus();
      await send(action, chosen());
    }
  }

  function write(action, text) {
    const { rows, columns, ragged } = cells.selection();
    if (!columns.some((column) => column.editable)) return;
    if (ragged) return bars.say("Select the same columns in each row first.", true);
    const onward = cells.columns().slice(cells.columns().indexOf(columns[0])).filter((column) => column.editable);
    const { seen } = chosen(cells.rows().slice(cells.rows().indexOf(rows[0])), onward);
    const selection = chosen(rows, columns.filter((column) => column.editable));
    if (selection.keys.includes(blank._key)) blank = blankRow();
    send(action, { ...selection, seen, text, onward: onward.map(({ name }) => name) });
  }

  const stopKeys = listenToKeys(root, cells, {
    edit,
    press,
    search: () => bars.search.focus(),
    clear: () => write("set", ""),
    paste: (text) => write("paste", text),
    copy: () => ask("copy", { ...view, ...chosen(cells.selection().rows.filter((row) => !row._blank)) }),
    // False if there is no page that way.
    turn(by) {
      const start = Math.max(0, Math.min(page.start + by * page.step, page.total - 1));
      if (start - (start % page.step) === page.start) return false;
      const last = by === -1 || by === Infinity;
      return reload({ start }).then(() => last && cells.select({ row: Infinity, column: cells.corner("start").column }));
    },
  });

  // Coming back to the table also picks up what another kernel or an editor has changed.
  const catchUp = () => queue.then(() => page.revision < model.get("revision") && !queued && reload());
  root.addEventListener("focusin", ({ relatedTarget }) => root.contains(relatedTarget) || editing || queued || reload());
  await send("page");
  model.on("change:revision", catchUp);
  if (page) catchUp();
  return () => {
    model.off("change:revision", catchUp);
    stopKeys();
    cells.close();
  };
}

export default { render };
