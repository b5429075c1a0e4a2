// Compiles the two WebAssembly modules, and bundles the command, the library and the worker into dist/.

import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const MODULES = [
  { name: "decoder/fast-path/kernel", imports: ["decoder/fast-path/registers.ts", "decoder/block-layout.ts"] },
  { name: "src/output/text/copy", imports: [] },
];

const ASSEMBLYSCRIPT_FLAGS =
  "-O3 --runtime stub --noAssert --use abort= --enable simd,threads --importMemory --sharedMemory --noExportMemory " +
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
  writeFileSync(target, `export const bytes = new Uint8Array([${bytes.join(",")}]);\n`);
}

for (const { name, imports } of MODULES) {
  const [source, target] = [`${name}.as.ts`, `${name}.wasm.js`];
  const isCurrent = (input) => existsSync(target) && statSync(input).mtimeMs < statSync(target).mtimeMs;
  if (![source, ...imports, ".ci/build.js"].every(isCurrent)) await compile(source, target);
}

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: ["src/cli/main.ts", "src/index.ts", "src/session/worker.ts"],
  entryNames: "[name]",
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  logLevel: "warning",
});
