import { cpp } from "./cpp.js";
import { go } from "./go.js";
import { libc } from "./libc.js";
import { linux } from "./linux.js";
import { luajit } from "./luajit.js";
import { ocaml } from "./ocaml.js";
import type { Rule, Runtime } from "./runtime.js";

/** The last one owns all the code that the others leave. */
export const RUNTIMES: readonly Runtime[] = [linux, go, ocaml, luajit, cpp, libc];

/** By the plain names of their functions. */
export const RULES: ReadonlyMap<string, Rule> = new Map(RUNTIMES.flatMap(({ rules }) => [...(rules ?? [])]));
