import { execFileSync, spawnSync } from "node:child_process";

/** The programs that some tests need. `.ci/run` installs them all. */
// biome-ignore format: a table
export const TOOLS = [
  "perf", "zstd", "xz", "parallel", "script",
  "gcc", "g++", "clang-16", "clang++-16", "go", "ocamlopt",
  "as", "c++filt", "readelf", "objcopy", "dwp", "dwz", "ld.bfd", "ld.gold", "ld.lld-16", "mold",
  "llvm-symbolizer-16", "llvm-dwp-16", "llvm-profgen-16", "llvm-bolt-16", "genhtml", "chromium",
] as const;

/** For `skipIf`. In CI a missing tool is a failure, never a reason to skip. */
export const lacks = (...tools: (typeof TOOLS)[number][]) =>
  !process.env.CI && tools.some((tool) => spawnSync(tool, ["--version"]).error);

/** A program's standard output. */
export const run = (tool: string, args: string[], input?: Uint8Array) =>
  execFileSync(tool, args, { input, stdio: "pipe", maxBuffer: 1 << 28 });
