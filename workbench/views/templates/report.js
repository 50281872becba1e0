// The report's charts and table. Rows are unpacked and searched a block at a time, and only one page is ever drawn.
const PAGE = 50;
const CELL = 400;
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const form = $("#filters");
const figures = all("figure");

async function unpacked(holder) {
  const bytes = Uint8Array.from(atob(holder.textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function drawCharts() {
  const source = new Blob([await unpacked($("#chart-module"))], { type: "text/javascript" });
  const { chart } = await import(URL.createObjectURL(source));
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const retheme = () => {
    // Plotly needs a resolved colour, and a chart redraws when the theme's name changes.
    $("#charts").style.setProperty("--jp-ui-font-color1", getComputedStyle(document.body).color);
    document.body.dataset.jpThemeName = dark.matches ? "dark" : "light";
  };
  dark.addEventListener("change", retheme);
  retheme();
  for (const el of figures) {
    const figure = JSON.parse(await unpacked(el.firstElementChild));
    const ask = (_, { group }) => {
      if (!form || !el.dataset.by) return;
      const choice = form.elements[el.dataset.by];
      choice.value = choice.value === group ? "" : group;
      form.dispatchEvent(new Event("input"));
    };
    chart({ model: { get: () => figure, on() {}, off() {} }, el, ask });
  }
}

function showTable() {
  const headers = all("#table th").slice(1);
  const packedRows = all("script.rows");
  const packedDetails = all("script.details");
  const blocks = [];
  let found = [];
  let start = 0;
  let searches = 0;

  async function read(block) {
    return JSON.parse(await unpacked(packedRows[block])).map(([state, cells, groups, further], place) => {
      const text = [...cells, further].join("\n").toLowerCase();
      return { state, cells, groups, text, block, place };
    });
  }

  async function search() {
    const own = ++searches;
    const words = form.elements.search.value.toLowerCase().split(/\s+/);
    const state = form.elements.state.value;
    const groups = all("figure[data-by]").map((figure) => form.elements[figure.dataset.by].value);
    const wanted = (row) =>
      (!state || row.state === state) &&
      groups.every((group, at) => !group || row.groups[at] === group) &&
      words.every((word) => row.text.includes(word));
    const matches = [];
    let rested = performance.now();
    for (const block of packedRows.keys()) {
      const rows = await (blocks[block] ??= read(block));
      if (own !== searches) return;
      matches.push(...rows.filter(wanted));
      if (own === 1 && block === 0) draw(matches, 0, "…");
      if (performance.now() - rested > 30) {
        await new Promise((resume) => setTimeout(resume));
        rested = performance.now();
      }
    }
    if (own === searches) draw(matches, own === 1 ? start : 0);
  }

  function draw(rows, from, unfinished = "") {
    const page = rows.slice(from, from + PAGE);
    // The first page is drawn early, and a row opened meanwhile stays open.
    if (rows !== found || from !== start) $("#table tbody").replaceChildren(...page.map(line));
    [found, start] = [rows, from];
    const [first, last, size] = [from + 1, from + page.length, rows.length].map((n) => n.toLocaleString("en"));
    $("#count").value = rows.length ? `${first}–${last} of ${unfinished || size}` : "0 rows";
    $("#previous").disabled = !from;
    $("#next").disabled = from + PAGE >= rows.length;
    $("#nothing").hidden = rows.length > 0;
  }

  function line(row) {
    const tr = Object.assign(document.createElement("tr"), { className: "row", tabIndex: 0, ariaExpanded: "false" });
    tr.insertCell().append($(`#state-${row.state}`).content.cloneNode(true));
    for (const { className, hidden, textContent } of headers) {
      const cell = Object.assign(tr.insertCell(), { className, hidden });
      cell.dataset.heading = textContent;
      cell.append(document.createElement("div"));
    }
    fill(tr, row, CELL);
    tr.onclick = () => getSelection().isCollapsed && toggle(tr, row);
    tr.onkeydown = ({ key }) => key === "Enter" && toggle(tr, row);
    return tr;
  }

  function fill(tr, row, length) {
    tr.querySelectorAll("div").forEach((cell, at) => (cell.textContent = row.cells[at].slice(0, length)));
  }

  async function toggle(tr, row) {
    const opening = tr.ariaExpanded === "false";
    tr.ariaExpanded = String(opening);
    fill(tr, row, opening ? Infinity : CELL);
    if (!opening) return tr.nextElementSibling.remove();
    const detail = Object.assign(document.createElement("tr"), { className: "detail" });
    const cell = Object.assign(detail.insertCell(), { colSpan: all("#table th:not([hidden])").length });
    tr.after(detail);
    // The only markup that is ever inserted. Python's templates made it, and escaped every value.
    cell.innerHTML = JSON.parse(await unpacked(packedDetails[row.block]))[row.place] || $("#undetailed").innerHTML;
  }

  form.oninput = search;
  form.onsubmit = (event) => event.preventDefault();
  $("#previous").onclick = () => draw(found, start - PAGE);
  $("#next").onclick = () => draw(found, start + PAGE);
  search();
}

if (form) showTable();
if (figures.length) drawCharts();
