// Builds the library and the command into dist/. With --keep-names, a profile of the command shows all names.

import { rmSync } from "node:fs";
import { build } from "esbuild";
import { bundleCommand } from "./bundle-command.js";
import { compileWasm } from "./compile-wasm.js";

const COMMON = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

await compileWasm();
rmSync("dist", { recursive: true, force: true });
await build({
  ...COMMON,
  entryPoints: ["src/index.ts"],
  outdir: "dist",
  splitting: true,
  format: "esm",
  packages: "external",
});
await bundleCommand(COMMON, process.argv.includes("--keep-names"));
