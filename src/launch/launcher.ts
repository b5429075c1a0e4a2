#!/usr/bin/env node
// Starts the command, and each worker. It is bundled as CommonJS, and runs program.js from the code that V8 compiled
// at build time, which spares every thread most of its start-up. Another version of V8 just compiles it afresh.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Script } from "node:vm";

const filename = join(__dirname, "program.js");
const cache = join(__dirname, "program.cache");

/** The build saves its compiled code. The source is ASCII, and latin1 is the quickest way to read that. */
export const script = new Script(readFileSync(filename, "latin1"), {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});

/** Stands for `import.meta`. Most runs need no URL, and the first is slow to make. */
const meta = {
  filename: __filename,
  get url(): string {
    return pathToFileURL(__filename).href;
  },
};

script.runInThisContext()(require, meta);
