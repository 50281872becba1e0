// Draws a figure from the kernel in the notebook's theme, and reports which group was clicked.
import Plotly from "plotly.js-basic-dist-min";

const STYLE = `
.wb-chart { max-height: 440px; overflow: hidden auto; scrollbar-width: thin; }
.wb-chart .nsewdrag { cursor: pointer !important; }`;

function themed(figure, el) {
  const { data, layout } = structuredClone(figure);
  const theme = getComputedStyle(el);
  const neutral = layout.font.color;
  const ink = theme.getPropertyValue("--jp-ui-font-color1").trim() || neutral;
  layout.font.color = ink;
  for (const { error_x: whisker } of data) if (whisker?.color === neutral) whisker.color = ink;
  return { data, layout };
}

export function chart({ model, el, ask }) {
  const frame = Object.assign(document.createElement("div"), { className: "wb-chart" });
  const plot = frame.appendChild(document.createElement("div"));
  el.append(Object.assign(document.createElement("style"), { textContent: STYLE }), frame);

  async function draw() {
    // A cell that is out of view has no width yet.
    if (!frame.clientWidth) return;
    const { data, layout } = themed(model.get("figure"), el);
    // In a side panel, long names would leave no room for the bars. The pointer still shows them whole.
    const short = (name) => (name.length > 14 && !name.includes("&") ? `${name.slice(0, 6)}…${name.slice(-7)}` : name);
    if (frame.clientWidth < 440 && layout.yaxis.ticktext) layout.yaxis.ticktext = layout.yaxis.ticktext.map(short);
    await Plotly.react(plot, data, { ...layout, width: frame.clientWidth }, { displayModeBar: false });
    plot.removeAllListeners("plotly_click");
    plot.on("plotly_click", ({ points }) => ask("pick", { group: layout.meta.groups[points[0].pointIndex] }));
  }

  const resized = new ResizeObserver(draw);
  // JupyterLab hides the page while it changes theme. Observing afresh draws once the chart has a width again.
  const rethemed = new MutationObserver(() => (resized.unobserve(frame), resized.observe(frame)));
  resized.observe(frame);
  rethemed.observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  model.on("change:figure", draw);
  return () => {
    resized.disconnect();
    rethemed.disconnect();
    model.off("change:figure", draw);
    Plotly.purge(plot);
  };
}
