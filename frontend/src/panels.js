// Every view but the chart. They share one copy of the template library, and one record of what is unsaved.
import GRID from "./grid/grid.css";
import PANEL from "./panel.css";
import REVIEW from "./review.css";
import TREE from "./tree.css";

document.head.append(Object.assign(document.createElement("style"), { textContent: PANEL + GRID + REVIEW + TREE }));

export { form } from "./form.js";
export { grid } from "./grid/grid.js";
export { preference } from "./preference.js";
export { prompt } from "./prompt.js";
export { review } from "./review.js";
export { tree } from "./tree.js";
