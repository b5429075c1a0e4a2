#!/usr/bin/env node
// Starts the command, and each worker. It is bundled as CommonJS, and runs the scripts of program/ from the code that V8
// compiled at build time, which spares every thread most of its start-up. Another version of V8 just compiles them afresh.

import { existsSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

/** By path. The build saves their compiled code. */
export const scripts = new Map<string, Script>();
const loaded = new Map<string, unknown>();

/** Stands for `import.meta`. Most runs need no URL, and the first is slow to make. */
const meta = {
  filename: __filename,
  get url(): string {
    return pathToFileURL(__filename).href;
  },
};

function load(name: string): unknown {
  // This is all that the scripts want of a module that is slow to load.
  if (name === "node:module") return { createRequire: () => require };
  if (!name.startsWith("./")) return require(name);
  if (!loaded.has(name)) loaded.set(name, run(`${__dirname}/program/${name.slice(2)}`));
  return loaded.get(name);
}

function run(filename: string): unknown {
  const cache = `${filename}.cache`;
  // The source is ASCII, and latin1 is the quickest way to read that.
  const source = readFileSync(filename, "latin1");
  const script = new Script(source, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
  const module = { exports: {} };
  scripts.set(filename, script);
  script.runInThisContext()(load, module, meta);
  return module.exports;
}

load("./program.js");
