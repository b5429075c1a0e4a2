// Compiles the WebAssembly modules, and bundles the library and the command into dist/.

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const MODULES = [
  "decoder/fast-path/kernel",
  "synth/copy/branches",
  "synth/stacks/fast-path/plain-branches",
  "src/output/text/lines",
  "src/output/perf-data/branch-records",
];

const ASSEMBLYSCRIPT_FLAGS =
  "-O3 --runtime stub --noAssert --use abort= --enable simd,threads,nontrapping-f2i --importMemory --sharedMemory --noExportMemory " +
  "--initialMemory 1 --maximumMemory 32768";

async function compile(source, target) {
  const { default: asc } = await import("assemblyscript/asc");
  let bytes;
  const { error, stderr } = await asc.main([source, "--outFile", "module.wasm", ...ASSEMBLYSCRIPT_FLAGS.split(" ")], {
    writeFile: (_name, contents) => {
      bytes = contents;
    },
  });
  if (error) throw new Error(`${source}: ${stderr}`);
  // As text, since an array literal would take eight times the room in the compiled code.
  const base64 = Buffer.from(bytes).toString("base64");
  writeFileSync(target, `export const bytes = Buffer.from("${base64}", "base64");\n`);
}

/** A file and all that it imports. */
function inputsOf(file) {
  const imports = [...readFileSync(file, "utf8").matchAll(/ from "(.+)";/g)];
  return [file, ...imports.flatMap(([, path]) => inputsOf(join(dirname(file), `${path}.ts`)))];
}

for (const name of MODULES) {
  const [source, target] = [`${name}.as.ts`, `${name}.wasm.js`];
  const isCurrent = (input) => existsSync(target) && statSync(input).mtimeMs < statSync(target).mtimeMs;
  if (![...inputsOf(source), ".ci/build.js"].every(isCurrent)) await compile(source, target);
}

const COMMON = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

/** commander needs child_process only for subcommands that are programs of their own, and it is slow to load. */
const withoutChildProcess = {
  name: "without-child-process",
  setup(builder) {
    builder.onResolve({ filter: /^node:child_process$/ }, ({ importer }) =>
      importer.includes("commander") ? { path: "unused", namespace: "empty" } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "" }));
  },
};

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const texts = [...folders].map((folder) => {
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
  });
  return `program.js contains these packages.\n\n${texts.join("\n\n")}`;
}

rmSync("dist", { recursive: true, force: true });
await build({
  ...COMMON,
  entryPoints: ["src/index.ts"],
  outdir: "dist",
  splitting: true,
  format: "esm",
  packages: "external",
});
await build({
  ...COMMON,
  entryPoints: { itrace: "src/launch/launcher.ts", worker: "src/launch/launcher.ts" },
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  format: "cjs",
});
const { metafile } = await build({
  ...COMMON,
  entryPoints: ["src/launch/program.ts"],
  outfile: "dist/program.js",
  format: "cjs",
  banner: { js: "(function (require, ownMeta) {" },
  footer: { js: "})" },
  define: { "import.meta": "ownMeta" },
  supported: { "dynamic-import": false },
  plugins: [withoutChildProcess],
  minifyWhitespace: true,
  minifyIdentifiers: !process.argv.includes("--keep-names"),
  minifySyntax: true,
  lineLimit: 200,
  metafile: true,
});
if (readFileSync("dist/program.js").some((byte) => byte > 0x7f))
  throw new Error("the launcher needs program.js in ASCII");
writeFileSync("dist/LICENSES.txt", licencesOf(Object.keys(metafile.inputs)));

// A run of the main job shows V8 which functions are worth keeping compiled.
const SAVE_CODE = `
  const { script } = require("./dist/itrace.cjs");
  process.on("exit", () => require("fs").writeFileSync("dist/program.cache", script.createCachedData()));`;
const job = ["samples/perf.data", "--symfs", "samples/symfs"];
execFileSync(process.execPath, ["-", ...job], { input: SAVE_CODE, stdio: ["pipe", "ignore", "inherit"] });
