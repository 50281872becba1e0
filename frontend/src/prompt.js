// The prompt editor. Each version has a draft of its own, so that choosing another one loses nothing.
import { html } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { button, openPanel, problem } from "./panel.js";

export function prompt(widget) {
  const panel = openPanel(widget, "wb-form wb-prompt-form", template);
  const { drafts } = panel;
  const view = () => widget.model.get("view");
  const named = (name) => view().versions.find((version) => version.name === name);
  const base = () => named(chosen) ?? named(view().current) ?? view().versions[0];
  const same = (one, other) => one.system === other.system && one.template === other.template;
  let chosen = [...drafts.keys()].at(-1);
  let refusal;

  function type(part, text) {
    const draft = { ...(drafts.get(base().name) ?? base()), [part]: text };
    chosen = base().name;
    if (same(draft, base()) && !draft.title) drafts.delete(chosen);
    else drafts.set(chosen, draft);
    panel.draw();
  }

  async function run() {
    const { system, template, title = "" } = drafts.get(base().name) ?? base();
    refusal = (await panel.ask("run", { start: base().name, system, template, name: title })).problem;
    panel.draw();
  }

  // A draft that has been run is the new version, and the editor goes on from there.
  function onVersions() {
    const latest = named(view().current);
    for (const [from, draft] of drafts) {
      if (!latest || from === latest.name || !same(draft, latest)) continue;
      drafts.delete(from);
      if (from === chosen) chosen = undefined;
    }
    panel.draw();
  }

  function template() {
    const { about, name: start } = base();
    const text = drafts.get(start) ?? base();
    const option = (each) => html`<option value=${each.name} .selected=${live(each.name === start)}>${each.name || "a blank prompt"}${drafts.has(each.name) ? " (edited)" : ""}</option>`;
    const area = (part, title) => html`<label class="wb-wide"><span>${title}</span><textarea rows="4" dir="auto" .value=${live(text[part])} @input=${({ target }) => type(part, target.value)}></textarea></label>`;
    return html`<label><span>Start from</span><select @change=${({ target }) => ((chosen = target.value), panel.draw())}>${view().versions.map(option)}</select></label>
      <small>${about}</small>
      ${area("system", "System")}${area("template", "Template")}
      <label><span>Name</span><input placeholder="such as v2" .value=${live(text.title ?? "")} @input=${({ target }) => type("title", target.value)} /></label>
      ${button("Run and compare", run, { help: "Store a run of this prompt, and compare it with the version that it started from" })}
      ${problem(refusal)}`;
  }

  panel.draw();
  panel.watch("change:view", onVersions);
  return panel.close;
}
