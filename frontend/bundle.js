// Bundles the views into modules that the kernel hands to the browser on request.
import { build } from "esbuild";

await build({
  entryPoints: ["loader.js", "panels.js", "chart.js"].map((file) => `src/${file}`),
  outdir: "../workbench/views/static",
  bundle: true,
  minify: true,
  format: "esm",
  loader: { ".css": "text" },
});
