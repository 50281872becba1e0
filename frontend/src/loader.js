// Travels with every widget. It fetches the widget's bundle once a page, and lets it ask the kernel things.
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

async function render({ model, el }) {
  const waiting = new Map();
  const hear = ({ id, reply }) => {
    waiting.get(id)?.(reply);
    waiting.delete(id);
  };
  const ask = (action, payload = {}) =>
    new Promise((resolve) => {
      const id = Math.random();
      waiting.set(id, resolve);
      model.send({ id, action, payload });
    });
  model.on("msg:custom", hear);

  // Not awaited: the rest of a panel need not wait for this part of it.
  const drawn = load(model.get("edition"), ask).then(async (bundle) => {
    const close = await bundle.default.render({ model, el, ask });
    el.classList.add("wb-ready");
    return close;
  });
  // It listens until it is drawn, since other widgets may be waiting for the bundle that this one asked for.
  return () => void drawn.then((close) => (model.off("msg:custom", hear), close?.()));
}

export default { render };
