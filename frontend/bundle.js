// Bundles each view into one module that the kernel hands to the browser on request.
import { build } from "esbuild";

await build({
  entryPoints: ["loader.js", "grid.js", "chart.js", "review.js", "tree.js"].map((file) => `src/${file}`),
  outdir: "../workbench/views/static",
  bundle: true,
  minify: true,
  format: "esm",
  loader: { ".css": "text" },
});
