// The scrolling part: the headings, and the few rows that are in or near sight. Also the mouse on them.
import { html, nothing } from "lit-html";
import { classMap } from "lit-html/directives/class-map.js";
import { repeat } from "lit-html/directives/repeat.js";
import { styleMap } from "lit-html/directives/style-map.js";
import { isChord } from "../panel.js";

const ROW = 42;
const HEADER = 30;
const NUMBER = 52;
const SPARE = 8;
const TALLEST = 15e6; // Browsers cannot scroll further. Past it, each pixel of the scrollbar stands for more.
export const IN_SIGHT = 9;

export function openCells(grid) {
  const { root, rows, selection } = grid;
  const widths = {};
  const scroller = () => root.querySelector(".wb-scroller");
  const resized = new ResizeObserver(() => scroller().clientHeight && ((scrolling = true), grid.draw()));
  let top = 0; // How far down the rows the view is. A hidden element forgets its own scroll position.
  let scrolling = false; // `top` has changed, and the element has yet to follow.
  let revealing, pressed, observed;

  const sight = () => (scroller()?.clientHeight > HEADER + ROW * IN_SIGHT - 20 ? scroller().clientHeight - HEADER : ROW * IN_SIGHT);
  const height = () => Math.min(rows.keys.length * ROW, TALLEST);
  const stretch = () => (height() < TALLEST ? 1 : (rows.keys.length * ROW - sight()) / (TALLEST - sight()));
  const first = () => Math.floor(top / ROW);
  const around = (spare) => rows.keys.slice(Math.max(0, first() - spare), first() + IN_SIGHT + 1 + spare);
  const element = () => root.querySelector(".wb-cursor");

  function scrollTo(position) {
    position = Math.max(0, Math.min(position, rows.keys.length * ROW - sight()));
    scrolling ||= position !== top;
    top = position;
  }

  function cell(key, column, place) {
    const { name } = column;
    const [row, draft] = [rows.loaded(key), rows.draft(key, name)];
    const text = rows.cell(key, name).text.slice(0, 400);
    const [colour, mark] = (column.chip && Object.hasOwn(grid.chips, text) && grid.chips[text]) || [];
    const flag = place === 0 && (row?.gone ? "no longer listed" : row?.flag);
    const hint = key === rows.blank ? "Type to add a case" : row || !rows.isListed(key) ? "(empty)" : "…";
    const state = {
      "wb-cursor": key === selection.cursor.key && name === selection.cursor.name,
      "wb-unconfirmed": draft ? !draft.problem : grid.isPasting(key, name),
      "wb-refused": draft?.problem,
    };
    return html`<div role="gridcell" class=${classMap(state)} data-name=${name} aria-selected=${selection.has(key, name)} title=${draft?.problem ?? row?.tips?.[name] ?? nothing}><div dir="auto">${
      flag ? html`<span class="wb-flag">${flag}</span>` : nothing
    }${mark ? html`<b class="wb-chip" style=${styleMap({ background: colour })}>${mark}</b>` : nothing}${(text && name === "files" ? grid.files.cell(text) : text) || (name === "input" ? html`<i>${hint}</i>` : "")}</div></div>`;
  }

  function row(key, columns) {
    const place = rows.place(key);
    const state = { "wb-row": true, "wb-chosen": selection.hasRow(key), "wb-gone": rows.loaded(key)?.gone, "wb-target": grid.files.isTarget(key) };
    return html`<div role="row" class=${classMap(state)} aria-rowindex=${place + 1} .key=${key} style=${styleMap({ top: `${place * ROW - top + top / stretch()}px` })}>
      <div role="rowheader">${key === rows.blank ? "+" : place + 1}</div>
      ${repeat(columns, ({ name }) => name, (column, at) => cell(key, column, at))}
    </div>`;
  }

  function template() {
    const { columns } = rows;
    const track = ({ name, width }) => (widths[name] ? `${widths[name]}px` : `minmax(${width}px, ${width >= 150 ? width / 40 : 1}fr)`);
    const least = columns.reduce((sum, { name, width }) => sum + (widths[name] ?? width), NUMBER);
    const layout = { "--tracks": `${NUMBER}px ${columns.map(track).join(" ")}`, "min-width": `${least}px` };
    // The cursor's row is always there, since the editor lies on it.
    const drawn = [...new Set([...around(SPARE), selection.cursor.key])].filter((key) => rows.place(key) !== undefined);
    const heading = (column) =>
      html`<div role="columnheader" data-name=${column.name}>${grid.bars.heading(column)}<span class="wb-edge" @mousedown=${(event) => resize(event, column)}></span></div>`;
    return html`<div class="wb-scroller" tabindex="-1" @scroll=${onScroll} @mousedown=${onPress}>
      <div role="grid" class=${selection.size > 1 || selection.columns.length > 1 ? "wb-several" : ""} aria-rowcount=${rows.keys.length} style=${styleMap(layout)}>
        <div role="row" class="wb-head"><div></div>${repeat(columns, ({ name }) => name, heading)}</div>
        <div class="wb-body" style=${styleMap({ height: `${height()}px` })}>${repeat(drawn.sort((a, b) => rows.place(a) - rows.place(b)), (key) => key, (key) => row(key, columns))}</div>
      </div>
    </div>`;
  }

  function drawn() {
    const box = scroller();
    if (!observed) resized.observe((observed = box));
    if (!(scrolling || revealing) || !box.clientHeight) return;
    if (scrolling) box.scrollTop = top / stretch();
    const heading = revealing && box.querySelector(`[role=columnheader][data-name="${revealing.name}"]`);
    if (heading) box.scrollLeft = Math.min(heading.offsetLeft - NUMBER, Math.max(box.scrollLeft, heading.offsetLeft + heading.offsetWidth - box.clientWidth));
    if (revealing?.onPage) [...box.querySelectorAll(".wb-row")].find(({ key }) => key === revealing.key)?.firstElementChild.scrollIntoView({ block: "nearest" });
    scrolling = revealing = false;
  }

  function onScroll({ target }) {
    if (!target.clientHeight || scrolling) return;
    top = target.scrollTop * stretch();
    grid.draw();
  }

  function cellAt(target) {
    const key = root.contains(target) ? target.closest(".wb-row")?.key : undefined;
    return key === undefined ? null : { key, name: target.closest("[data-name]")?.dataset.name };
  }

  // A double click opens the cell that its first half chose, even if the rows have moved in between.
  function onPress(event) {
    if (event.target.closest("button") || event.button) return;
    event.preventDefault();
    if (event.detail > 1 && pressed?.name && !event.shiftKey && !isChord(event)) return grid.editor.open();
    pressed = cellAt(event.target);
    if (pressed) grid.editor.finish("away");
    grid.editor.focus();
    if (!pressed) return;
    const whole = !pressed.name;
    const choose = (to, how) => {
      selection[how]({ key: to.key, name: to.name ?? rows.columns[0].name });
      if (whole) selection.setColumns(rows.columns.map(({ name }) => name));
    };
    if (isChord(event) && selection.placed) selection.toggleRow(pressed);
    else choose(pressed, event.shiftKey ? "extendTo" : "moveTo");
    grid.moved(null);
    if (isChord(event)) return;
    drag(event, ({ clientX, clientY }) => {
      const box = scroller().getBoundingClientRect();
      const y = Math.max(box.top + HEADER + 1, Math.min(clientY, box.top + scroller().clientHeight - 1));
      const to = cellAt(document.elementFromPoint(Math.max(box.left + 2, Math.min(clientX, box.left + scroller().clientWidth - 1)), y));
      if (to) choose(to, "extendTo");
      scrollTo(top + (clientY - y) / 2);
      grid.draw();
    });
  }

  function resize(event, { name }) {
    const { offsetWidth } = event.target.parentElement;
    drag(event, ({ clientX }) => ((widths[name] = Math.max(50, offsetWidth + clientX - event.clientX)), grid.draw()));
  }

  return {
    template,
    drawn,
    first,
    element,
    near: () => around(3 * SPARE),
    close: () => resized.disconnect(),
    // `onPage` scrolls the notebook as well, which only the person's own keys may do.
    reveal({ key, name }, onPage = false) {
      const above = (rows.place(key) ?? first()) * ROW;
      scrollTo(Math.min(above, Math.max(top, above + ROW - sight())));
      revealing = { key, name, onPage };
    },
    // Rows that should not move on the screen when others come or go, the most important first.
    anchors() {
      const [visible, { key }] = [around(0), selection.cursor];
      const keys = [...(grid.editor.hasFocus() && visible.includes(key) ? [key] : []), ...visible.filter((each) => each !== rows.blank)];
      return keys.map((each) => [each, rows.place(each) * ROW - top]);
    },
    keepInPlace(anchors) {
      const [key, offset] = anchors.find(([each]) => rows.place(each) !== undefined) ?? [];
      scrollTo(key === undefined ? 0 : rows.place(key) * ROW - offset);
    },
  };
}

// A hand that shakes during a click has not dragged. One that is held still past an edge goes on dragging.
function drag(start, follow) {
  const ended = new AbortController();
  let last;
  const again = setInterval(() => last && follow(last), 60);
  const onMove = (event) => (last || Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 8) && follow((last = event));
  addEventListener("mousemove", onMove, { capture: true, signal: ended.signal });
  addEventListener("mouseup", () => (ended.abort(), clearInterval(again)), { capture: true, signal: ended.signal });
}
