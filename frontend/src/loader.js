// Travels with every widget. It fetches the widget's bundle once a page, and lets it ask the kernel things.
const PART = 4 * 2 ** 20;
const LOST = { problem: "The kernel's answer was lost on the way, so this may not have been done." };
const bundles = (globalThis.workbenchBundles ??= new Map());

function load(edition, ask) {
  if (!bundles.has(edition)) {
    // A kernel that dies before it answers must not block every later widget.
    const forget = setTimeout(() => bundles.delete(edition), 5000);
    const fetched = ask("bundle").then((source) => {
      clearTimeout(forget);
      return import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
    });
    bundles.set(edition, fetched);
  }
  return bundles.get(edition);
}

export default function widget() {
  const waiting = new Map();

  // The kernel answers in the order asked, so whatever was asked earlier and is still waiting will never be answered.
  function hear({ id, reply }) {
    if (!waiting.has(id)) return;
    for (const [asked, resolve] of waiting) {
      waiting.delete(asked);
      resolve(asked === id ? reply : LOST);
      if (asked === id) return;
    }
  }

  // A request goes at once, so that it is ahead of any cell that the person runs next.
  function send(model, id, action, payload) {
    const bytes = new TextEncoder().encode(JSON.stringify(payload));
    if (bytes.length <= PART) return model.send({ id, action, payload });
    for (let at = 0; at < bytes.length; at += PART) model.send({ id }, undefined, [bytes.buffer.slice(at, at + PART)]);
    model.send({ id, action });
  }

  function render({ model, el }) {
    const ask = (action, payload = {}) =>
      new Promise((resolve) => {
        const id = String(Math.random());
        send(model, id, action, payload);
        waiting.set(id, resolve);
      }).catch(() => ({ problem: "The kernel cannot be reached. Run this cell again." }));

    // Not awaited: the rest of a panel need not wait for this part of it.
    const drawn = load(model.get("edition"), ask).then(async (bundle) => {
      const close = await bundle[model.get("export")]({ model, el, ask });
      el.classList.add("wb-ready");
      return close;
    });
    return () => void drawn.then((close) => close?.());
  }

  return { initialize: ({ model }) => void model.on("msg:custom", hear), render };
}
