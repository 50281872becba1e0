// What surrounds the rows: the toolbar, the column headings and the footer. They change `view` and call `reload`.
import { make } from "./dom.js";
import { openMenu } from "./menu.js";

const number = (value) => value.toLocaleString("en");

export function openBars(root, { view, ask, reload, press }) {
  const { query } = view;
  const requery = (changes) => (Object.assign(query, changes), reload({ start: 0 }));
  const button = (title, onclick, more = {}) => make("button", { onclick, ...more }, title);
  const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const [actions, chips, pager] = [0, 1, 2].map(() => make("span", { className: "wb-group" }));
  const status = make("span", { className: "wb-said", role: "status" });
  const picker = button("Columns ▾", () => openMenu(root, picker, page.columns.map(columnItem)));
  let page, pause;

  search.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(() => requery({ search: search.value }), 120);
  };

  const columnItem = ({ name, title, help, shown }) => ({
    title,
    hint: help,
    checked: shown,
    pick: (on) => ((view.shown[name] = on), reload()),
  });

  async function openFilter(anchor, name) {
    const { choices } = await ask("choices", { name });
    function tick(value, on) {
      const others = (query.filters[name] ?? []).filter((each) => each !== value);
      query.filters[name] = on ? [...others, value] : others;
      if (!query.filters[name].length) delete query.filters[name];
      requery();
    }
    const item = ([value, count]) => ({
      title: value || "(none)",
      hint: number(count),
      checked: query.filters[name]?.includes(value) ?? false,
      pick: (on) => tick(value, on),
    });
    openMenu(root, anchor, choices.filter(([, count]) => count).map(item));
  }

  function heading({ name, title, help, choice }) {
    const sort = () =>
      requery(query.sort === name ? { sort: query.descending ? null : name, descending: !query.descending } : { sort: name, descending: false });
    const sorter = button(title, sort, { title: help ? `${help}. Click to sort` : "Click to sort", className: "wb-sort", name });
    const filter = choice && button("▾", () => openFilter(filter, name), { ariaLabel: `Filter by ${title}` });
    return make("div", { className: "wb-heading-row" }, sorter, filter);
  }

  // Buttons are replaced on every draw, so the focus is handed on to the one that takes its place.
  function fill(group, buttons) {
    const focused = [...group.children].indexOf(document.activeElement);
    group.replaceChildren(...buttons.filter(Boolean));
    if (focused >= 0) (group.querySelector(`:nth-child(${focused + 1}):enabled`) ?? search).focus();
  }

  function draw(latest, chosen) {
    page = latest;
    const { start, step, total, size, rows } = page;
    const lift = (title, undo) => button(`${title} ✕`, undo, { ariaPressed: true, title: "Remove this filter" });
    const act = ({ action, title, help, on_rows, enabled }) =>
      button(title, ({ target }) => press(action, target), { title: help, disabled: !enabled || (on_rows && !chosen) });
    const preset = ([name, count]) =>
      (count || query.preset === name) &&
      button(`${name} ${number(count)}`, () => requery({ preset: query.preset === name ? null : name }), { ariaPressed: query.preset === name });
    const filter = ([name, values]) =>
      lift(`${name}: ${values.map((value) => value || "(none)").join(", ")}`, () => (delete query.filters[name], requery()));
    const turn = (title, ariaLabel, to, disabled) => total > step && button(title, () => reload({ start: to }), { ariaLabel, disabled });
    const span = total > step ? `${number(start + 1)}–${number(start + rows.length)} of ` : "";
    const counted = `${span}${number(total)} ${total === 1 ? "row" : "rows"}${total < size ? `, filtered from ${number(size)}` : ""}`;
    const selected = view.all ? `All ${number(total)} selected` : chosen > 1 && `${number(chosen)} selected`;

    fill(actions, page.buttons.map(act));
    fill(chips, [
      ...Object.entries(page.presets).map(preset),
      page.narrowed && lift(page.narrowed, () => ask("widen")),
      ...Object.entries(query.filters).map(filter),
    ]);
    fill(pager, [
      turn("«", "First page", 0, !start),
      turn("‹", "Previous page", start - step, !start),
      turn("›", "Next page", start + step, start + step >= total),
      turn("»", "Last page", total, start + step >= total),
      make("span", {}, [counted, page.note, selected].filter(Boolean).join(" · ")),
      chosen === rows.length && total > chosen && !view.all && button(`Select all ${number(total)}`, () => press("all")),
    ]);
    for (const sorter of root.querySelectorAll(".wb-sort"))
      sorter.dataset.order = sorter.name === query.sort ? (query.descending ? " ↓" : " ↑") : "";
  }

  return {
    top: make("div", { className: "wb-bar" }, actions, chips, make("span", { className: "wb-group wb-end" }, search, picker)),
    bottom: make("div", { className: "wb-bar wb-foot" }, pager, status),
    search,
    heading,
    draw,
    say(text, problem = false) {
      status.textContent = text;
      status.classList.toggle("wb-problem", problem);
    },
  };
}
