// Shows two outputs and takes a choice. A choice names the pair that was in sight, and none is taken while it is saved.
import { html, nothing } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import { unsafeHTML } from "lit-html/directives/unsafe-html.js";
import { button, number, openPanel, problem } from "./panel.js";

const KEYS = { 1: "left", 2: "right", t: "tie", s: "skip", b: "back" };

export async function preference(widget) {
  const panel = openPanel(widget, "wb-review wb-preference", template);
  let page, fault;
  let waiting = false;

  async function act(action) {
    waiting = true;
    panel.draw();
    const reply = await panel.ask("act", action);
    [waiting, fault] = [false, reply.problem];
    if (!fault) page = reply;
    panel.draw();
  }

  function command(name) {
    panel.root.focus({ preventScroll: true });
    if (waiting || !page) return;
    if (name === "back") return act({ at: page.at - 1 });
    if (name === "skipped") return act({});
    if (!page.key) return;
    if (name === "clear") return act({ at: page.at, key: page.key });
    act({ at: page.at + 1, ...(name === "skip" ? {} : { key: page.key, choice: name }) });
  }

  function template() {
    if (!page) return problem(fault);
    const control = (title, key, name, enabled = Boolean(page.key)) =>
      button(html`${title} <kbd>${key}</kbd>`, () => command(name), { enabled, pressed: page.choice === name || undefined });
    // The kernel's template has escaped every value in the page.
    return html`<div class="wb-bar"><b class="wb-count">${number(page.done)} of ${number(page.total)} chosen</b><progress max=${page.total || 1} value=${page.done}></progress>
        ${waiting ? html`<small class="wb-late">Waiting for the kernel…</small>` : html`<small class="wb-unfocused">Click here to use the keys</small>`}</div>
      <div class="wb-bar">
        ${control("Left is better", "1", "left")}${control("Right is better", "2", "right")}${control("Tie", "T", "tie")}
        ${control(page.choice ? "Next" : "Skip", "S", "skip")}${control("Back", "B", "back", page.at > 0)}
        ${page.choice ? button("Take back", () => command("clear")) : nothing}
        ${!page.key && page.done < page.total ? button("Review the skipped", () => command("skipped")) : nothing}
      </div>
      ${problem(fault)}
      <div class="wb-output">${keyed(page.key, unsafeHTML(page.html))}</div>`;
  }

  panel.root.tabIndex = 0;
  panel.root.addEventListener("keydown", (event) => {
    const name = KEYS[event.key.toLowerCase()];
    if (!name || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat) command(name);
  });
  await act({});
  return panel.close;
}
