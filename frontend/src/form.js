// A small form. What is typed stays here, and goes to the kernel with the press of a button.
import { html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { repeat } from "lit-html/directives/repeat.js";
import { styleMap } from "lit-html/directives/style-map.js";
import { unsafeHTML } from "lit-html/directives/unsafe-html.js";
import { button, openPanel, problem } from "./panel.js";

export function form(widget) {
  const panel = openPanel(widget, "wb-form", template);
  const entered = panel.home ? panel.drafts : new Map();
  const waiting = new Set();
  const view = () => widget.model.get("view");
  const values = () => Object.fromEntries(view().fields.map(({ name, value }) => [name, entered.get(name) ?? value]));
  let refusal, sent;

  // `forget` names the fields that are the kernel's again once it has them, unless they have been changed since.
  async function send(action, title, forget) {
    const payload = { title, values: values() };
    const request = JSON.stringify(payload);
    if (waiting.has(request)) return;
    waiting.add(request);
    refusal = null;
    panel.draw();
    refusal = (await panel.ask(action, payload)).problem;
    waiting.delete(request);
    if (!refusal) sent = JSON.stringify(payload.values);
    if (!refusal && forget.every((name) => values()[name] === payload.values[name])) for (const name of forget) entered.delete(name);
    panel.draw();
  }

  const press = ({ title, clears }) => send("press", title, clears ? [...entered.keys()] : []);

  function control({ name, kind, options, placeholder, value: initial }, value) {
    const choose = (chosen) => (entered.set(name, chosen), send("change", null, [name]));
    if (kind === "check") return html`<input type="checkbox" .checked=${live(value)} @change=${({ target }) => choose(target.checked)} />`;
    if (kind === "choice")
      return html`<select @change=${({ target }) => choose(target.value)}>${options.map(([each, title]) => html`<option value=${each} .selected=${live(each === value)}>${title}</option>`)}</select>`;
    const onInput = ({ target }) => (target.value === initial ? entered.delete(name) : entered.set(name, target.value));
    function onKey(event) {
      if (event.key !== "Enter" || event.isComposing || event.shiftKey) return;
      event.preventDefault();
      if (!event.repeat) press(view().buttons.find((each) => each.on_enter));
    }
    return html`<textarea rows="1" class="wb-${kind}" dir="auto" placeholder=${placeholder} .value=${live(value)} @input=${onInput} @keydown=${onKey}></textarea>`;
  }

  function template() {
    const [{ fields, buttons, page }, shown] = [view(), values()];
    const field = (each) => html`<label style=${styleMap({ flex: each.flex })}><span dir="auto">${each.title}</span>${control(each, shown[each.name])}</label>`;
    // The kernel's templates have escaped every value in the page.
    return html`${repeat(fields, ({ name }) => name, field)}${page ? html`<div class=${fields.length ? "wb-wide" : ""}>${unsafeHTML(page)}</div>` : nothing}${repeat(
      buttons,
      ({ title }) => title,
      (each) => button(each.title, () => press(each), each),
    )}${waiting.size ? html`<small class="wb-late">Waiting for the kernel…</small>` : nothing}${problem(refusal)}`;
  }

  panel.isUnsaved = () => panel.drafts.size > 0 && sent !== JSON.stringify(values());
  panel.draw();
  panel.watch("change:view", panel.draw);
  return panel.close;
}
