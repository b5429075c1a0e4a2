// Compiles each AssemblyScript module NAME.as.ts to NAME.wasm.js, which exports its bytes, if it has changed.

import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A module is known by the file NAME.wasm.d.ts, which declares its bytes to TypeScript. */
const MODULES = ["decoder", "synth", "src"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).flatMap((file) => /^(.*)\.wasm\.d\.ts$/.exec(join(folder, file))?.[1] ?? []),
);

const FLAGS =
  "-O3 --debug --runtime stub --noAssert --use abort= --enable simd,threads --importMemory --sharedMemory --noExportMemory " +
  "--initialMemory 1 --maximumMemory 32768";

async function compile(source, target) {
  const { default: asc } = await import("assemblyscript/asc");
  let bytes;
  const { error, stderr } = await asc.main([source, "--outFile", "module.wasm", ...FLAGS.split(" ")], {
    writeFile: (_name, contents) => {
      bytes = contents;
    },
  });
  if (error) throw new Error(`${source}: ${stderr}`);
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
  if (![...inputsOf(source), ".ci/compile-wasm.js"].every(isCurrent)) await compile(source, target);
}
