// Bundles the library, the command and the worker into dist/.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import "./compile-wasm.js";

const COMMON = { outdir: "dist", bundle: true, platform: "node", target: "node20", logLevel: "warning" };

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const texts = [...folders].map((folder) => {
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
  });
  return `itrace.cjs, worker.cjs and the library's copy of the latter contain these packages.\n\n${texts.join("\n\n")}`;
}

rmSync("dist", { recursive: true, force: true });

// Every worker loads its code anew, and one CommonJS file loads much sooner than ES modules do.
const { metafile } = await build({
  ...COMMON,
  entryPoints: { itrace: "src/cli/main.ts", worker: "src/session/workers/worker.ts" },
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  define: { "import.meta.url": "ownUrl", "import.meta.workerSource": "undefined" },
  banner: { js: '"use strict";\nconst ownUrl = require("node:url").pathToFileURL(__filename).href;' },
  metafile: true,
});
writeFileSync("dist/LICENSES.txt", licencesOf(Object.keys(metafile.inputs)));

await build({
  ...COMMON,
  entryPoints: { index: "src/index.ts", testing: "src/testing/index.ts" },
  format: "esm",
  splitting: true,
  packages: "external",
  define: { "import.meta.workerSource": JSON.stringify(readFileSync("dist/worker.cjs", "utf8")) },
});
