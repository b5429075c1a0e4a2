// Bundles the command into dist/program/: one script with all that the main job needs, and others that load on demand.

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build, transform } from "esbuild";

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

/** Modules share a script if the same entries reach them. So every late entry is made to reach all of the main job. */
const withOneCore = {
  name: "with-one-core",
  setup(builder) {
    builder.onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import" ? { path: resolve(resolveDir, path), namespace: "late" } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: "late" }, ({ path }) => ({
      contents: `import "./src/cli/main.js"; export * from ${JSON.stringify(path)};`,
      resolveDir: ".",
    }));
  },
};

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const texts = [...folders].map((folder) => {
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    return `${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
  });
  return `The scripts in program/ contain these packages.\n\n${texts.join("\n\n")}`;
}

/** esbuild splits only ES modules, and V8 caches the code only of scripts. */
async function asScript(code, keepsNames) {
  // Exports become plain values. As getters they are slow to define, and hot code in other scripts would have to call them.
  const withValues = code.replace(/^export \{([^}]*)\};$/m, (_, names) => {
    return `module.exports = {${names.replace(/([\w$]+) as ([\w$]+)/g, "$2: $1")}};`;
  });
  const script = await transform(withValues, {
    format: "cjs",
    logOverride: { "commonjs-variable-in-esm": "silent" },
    target: "node20",
    supported: { "dynamic-import": false },
    define: { "import.meta": "ownMeta" },
    banner: "(function (require, module, ownMeta) {",
    footer: "})",
    minifyWhitespace: true,
    minifySyntax: true,
    minifyIdentifiers: !keepsNames,
    lineLimit: 200,
  });
  if (/\P{ASCII}/u.test(script.code)) throw new Error("the launcher needs its scripts in ASCII");
  return script.code;
}

/** A run shows V8 which functions are worth keeping compiled. The first run to load a script decides for it. */
function saveCompiledCode(...command) {
  const save = `
    const { existsSync, writeFileSync } = require("fs");
    const { scripts } = require("./dist/itrace.cjs");
    process.on("exit", () => {
      for (const [path, script] of scripts)
        if (!existsSync(path + ".cache")) writeFileSync(path + ".cache", script.createCachedData());
    });`;
  const job = [...command, ".ci/training/perf.data", "--symfs", ".ci/training", "--itrace=cr"];
  execFileSync(process.execPath, ["-", ...job], { input: save, stdio: ["pipe", "ignore", "inherit"] });
}

/** `common` are options for esbuild. Names are kept for a profile. */
export async function bundleCommand(common, keepsNames) {
  await build({
    ...common,
    entryPoints: { itrace: "src/launch/launcher.ts", worker: "src/launch/launcher.ts" },
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
  });
  const { outputFiles, metafile } = await build({
    ...common,
    entryPoints: ["src/launch/program.ts"],
    outdir: "dist/program",
    splitting: true,
    format: "esm",
    plugins: [withoutChildProcess, withOneCore],
    metafile: true,
    write: false,
  });
  mkdirSync("dist/program");
  for (const { path, text } of outputFiles) writeFileSync(path, await asScript(text, keepsNames));
  writeFileSync("dist/LICENSES.txt", licencesOf(Object.keys(metafile.inputs)));
  saveCompiledCode();
  saveCompiledCode("script");
}
