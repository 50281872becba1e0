// What surrounds the rows: the toolbar, the column headings, their menus, the footer and the details.
import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { repeat } from "lit-html/directives/repeat.js";
import { unsafeHTML } from "lit-html/directives/unsafe-html.js";
import { button, count, float, isChord, number } from "../panel.js";
import { newKey } from "./rows.js";

export function openBars(grid) {
  const { root, rows, selection, status, query, steps } = grid;
  const $ = (selector) => root.querySelector(selector);
  const presets = new Set(); // One that has had rows stays, so that those after it do not move.
  let menu, pause;

  function requery(changes) {
    Object.assign(query, changes);
    status.problem = "";
    grid.act({ name: "look" });
  }

  const keysFor = ({ acts_on }) => ({ selected: selection.keys, shown: rows.order })[acts_on]?.filter((key) => key !== rows.blank) ?? [];

  function isEnabled(each) {
    if (each.action === "undo") return each.enabled || steps.length > 0;
    if (each.action === "redo") return each.enabled || root.ariaBusy !== null;
    if (each.acts_on === "selected") return each.enabled && selection.size > (selection.hasRow(rows.blank) ? 1 : 0);
    return each.enabled && (!each.acts_on || rows.order.length > 0);
  }

  function press(action, event) {
    const pressed = rows.view.buttons.find((each) => each.action === action);
    if (!pressed) return;
    if (action === "field") return toggleMenu(event, () => rows.view.columns.filter((column) => column.editable).sort((a, b) => b.choice - a.choice).map(fieldItem));
    if (event?.detail) grid.editor.focus();
    if (pressed.acts_on === "selected" && selection.size === 1) grid.cells.reveal(selection.cursor);
    if (action === "add") {
      selection.moveTo({ key: rows.blank, name: rows.columns[0].name });
      grid.editor.open();
    } else if (action === "move") setField("category");
    else if (action === "upload") $("[type=file]").click();
    else if (action === "undo") undo();
    else if (action === "duplicate") duplicate(keysFor(pressed));
    else grid.act({ name: action, keys: keysFor(pressed), step: action === "redo" ? null : newKey() }, { leads: true });
  }

  function undo() {
    const step = steps.pop(); // One that was refused takes its text with it.
    for (const [key, draft] of rows.drafts) if (draft.step === step) rows.drafts.delete(key);
    grid.act({ name: "undo", step }, { leads: true });
  }

  function duplicate(keys) {
    const copy = rows.copyOf(keys[0]);
    grid.act({ name: "duplicate", keys, copy, step: newKey() });
    rows.arrange(copy);
    selection.moveTo({ key: copy, name: selection.cursor.name });
    grid.moved();
  }

  function setField(name) {
    menu = null;
    rows.shown[name] = true;
    selection.setColumns([name]);
    grid.editor.open({ fill: true });
  }

  function upload({ target }) {
    if (target.files.length) grid.files.upload(target.files[0]);
    target.value = "";
  }

  function toggleMenu({ currentTarget: anchor }, items) {
    menu = menu?.anchor === anchor ? null : { anchor, items };
    grid.draw();
    if (menu) ($(".wb-menu :is(input, button)") ?? $(".wb-menu")).focus({ preventScroll: true });
  }

  const closeMenu = () => ((menu = null), grid.draw());
  const fieldItem = ({ name, title, help }) => html`<button @click=${() => setField(name)}><span>${title}</span><small>${help}</small></button>`;
  const tickItem = (title, hint, checked, tick) =>
    html`<label><input type="checkbox" .checked=${live(checked)} @change=${({ target }) => tick(target.checked)} /><span dir="auto">${title}</span><small>${hint}</small></label>`;

  function showColumn(name, on) {
    if (on || rows.columns.length > 1) rows.shown[name] = on;
    const names = selection.columns.map((column) => column.name);
    selection.setColumns(names.length ? names : [rows.columns[0].name]);
    grid.draw();
  }

  function setFilter(name, values) {
    const filters = Object.entries({ ...query.filters, [name]: values }).filter(([, each]) => each.length);
    requery({ filters: Object.fromEntries(filters) });
  }

  function openFilter(event, name) {
    let choices;
    const item = ([value, size]) => {
      const others = (query.filters[name] ?? []).filter((each) => each !== value);
      return tickItem(value || "(none)", number(size), query.filters[name]?.includes(value) ?? false, (on) => setFilter(name, on ? [...others, value] : others));
    };
    toggleMenu(event, () => choices?.filter(([, size]) => size).map(item) ?? html`<small>Waiting for the kernel…</small>`);
    grid.ask("choices", { name }).then((reply) => {
      choices = reply.choices ?? [];
      grid.draw();
      if (document.activeElement === $(".wb-menu")) $(".wb-menu input")?.focus({ preventScroll: true });
    });
  }

  // Arrow keys go along the controls of a menu, or of the headings.
  function goAlong(event, by, selector) {
    const controls = [...root.querySelectorAll(selector)];
    event.preventDefault();
    controls.at((controls.indexOf(event.target) + by) % controls.length)?.focus();
  }

  function onMenuKey(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) goAlong(event, by, ".wb-menu :is(input, button)");
    if (event.key === "Escape") menu.anchor.focus(), closeMenu();
  }

  function onHeadingKey(event) {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (by) goAlong(event, by, ".wb-head button");
    else if (["ArrowDown", "Escape"].includes(event.key)) toRows(event);
  }

  function toRows(event) {
    event.preventDefault();
    grid.editor.focus();
    grid.moved(selection.cursor);
  }

  function onSearch({ target }) {
    clearTimeout(pause);
    pause = setTimeout(() => requery({ search: target.value }), 120);
  }

  function onSearchKey(event) {
    if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
    clearTimeout(pause);
    toRows(event);
    requery({ search: event.target.value });
  }

  function heading({ name, title, help, choice }) {
    const order = query.sort === name ? (query.descending ? "↓" : "↑") : "";
    function sort({ detail }) {
      if (detail) grid.editor.focus();
      requery({ sort: order === "↓" ? null : name, descending: order === "↑" });
    }
    return html`<button class="wb-sort" aria-label="Sort by ${title}" title=${help ? `${help}. Click to sort` : "Click to sort"} @click=${sort} @keydown=${onHeadingKey}>${title} <b>${order}</b></button>${
      choice ? html`<button aria-label="Filter by ${title}" @click=${(event) => openFilter(event, name)} @keydown=${onHeadingKey}>▾</button>` : nothing
    }`;
  }

  function top() {
    const { view } = rows;
    // The button goes when it is pressed, so the focus must go somewhere that takes keys.
    const lift = (title, undo) => button(`${title} ✕`, () => (grid.editor.focus(), undo()), { pressed: true, help: "Remove this filter" });
    const preset = (name) => button(`${name} ${number(view.presets[name])}`, () => requery({ preset: query.preset === name ? null : name }), { pressed: query.preset === name });
    const filter = ([name, values]) => lift(`${name}: ${values.map((value) => value || "(none)").join(", ")}`, () => setFilter(name, []));
    const columnItem = (column) => tickItem(column.title, column.help, rows.columns.includes(column), (on) => showColumn(column.name, on));
    const action = (each) => button(each.title, (event) => press(each.action, event), { help: each.help, enabled: isEnabled(each) });
    for (const [name, size] of Object.entries(view.presets)) if (size) presets.add(name);
    return html`<div class="wb-bar">
        <span class="wb-group">${repeat(view.buttons, (each) => each.action, action)}</span>
        <span class="wb-group">${[...presets].map(preset)}${view.narrowed ? lift(view.narrowed, () => grid.act({ name: "widen" })) : nothing}${repeat(Object.entries(query.filters), ([name]) => name, filter)}</span>
        <span class="wb-group wb-end">
          <input type="search" placeholder="Search" aria-label="Search" @input=${onSearch} @keydown=${onSearchKey} />
          ${button("Columns ▾", (event) => toggleMenu(event, () => rows.view.columns.map(columnItem)))}
        </span>
        <input type="file" hidden @change=${upload} />
      </div>
      ${menu ? html`<div class="wb-menu" popover="manual" tabindex="-1" @keydown=${onMenuKey}>${menu.items()}</div>` : nothing}`;
  }

  function goToRefused(refused) {
    const { key, name } = refused.find((draft) => rows.place(draft.key) > rows.place(selection.cursor.key)) ?? refused[0];
    rows.shown[name] = true;
    selection.moveTo({ key, name });
    grid.editor.open();
  }

  function bottom() {
    const { view, order } = rows;
    const refused = [...rows.drafts.values()].filter((draft) => draft.problem);
    const counted = `${count(order.length, "row")}${order.length < view.size ? `, filtered from ${number(view.size)}` : ""}`;
    const chosen = selection.size - (selection.hasRow(rows.blank) ? 1 : 0);
    const facts = [counted, view.note, chosen > 1 && `${number(chosen)} selected`].filter(Boolean);
    const here = rows.draft(selection.cursor.key, selection.cursor.name)?.problem;
    const problem = (here && grid.editor.isOpen() ? "" : status.problem || here) || status.trouble;
    const waiting = `Waiting for the kernel${steps.length ? `, with ${count(steps.length, "change")} to save` : ""}…`;
    // The kernel's templates have escaped every value in the details.
    return html`${order.length ? nothing : html`<div class="wb-empty">${view.size ? "No row matches. Clear the search or a filter." : view.empty}</div>`}
      <div class="wb-bar wb-foot">
        <span>${facts.join(" · ")}</span>
        ${refused.length ? html`<span class="wb-unsaved">${button(`${count(refused.length, "cell")} not saved`, () => goToRefused(refused))}</span>` : nothing}
        <span role="status" class="wb-end ${problem && !grid.files.hint() ? "wb-problem" : ""}">${grid.files.hint() || problem || (status.slow && !grid.editor.isOpen() ? waiting : grid.editor.hint() || status.said)}</span>
      </div>
      ${view.detail ? html`<div class="wb-detail ${status.detailOf === selection.cursor.key ? "" : "wb-outdated"}" tabindex="0">${unsafeHTML(view.detail)}</div>` : nothing}`;
  }

  function placeMenu() {
    const { left, bottom } = menu?.anchor.getBoundingClientRect() ?? {};
    if (menu && $(".wb-menu")) float($(".wb-menu"), left, bottom + 2);
  }

  root.addEventListener("focusout", ({ relatedTarget }) => menu && relatedTarget !== menu.anchor && !$(".wb-menu").contains(relatedTarget) && closeMenu());
  root.addEventListener("keydown", (event) => {
    const typing = grid.editor.isOpen() || event.target.type === "search";
    if (typing || !isChord(event) || !/^[zy]$/i.test(event.key)) return;
    event.preventDefault();
    press(event.shiftKey || /y/i.test(event.key) ? "redo" : "undo");
  });
  addEventListener("scroll", placeMenu, true);
  return {
    top,
    bottom,
    heading,
    drawn: placeMenu,
    focusSearch: () => $("[type=search]").focus(),
    focusHeading: (name) => $(`[role=columnheader][data-name="${name}"] button`).focus(),
    close: () => removeEventListener("scroll", placeMenu, true),
  };
}
