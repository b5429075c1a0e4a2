import type { Command } from "commander";
import { addBinaryFlags, addInputFlags } from "./input.js";
import { count, numbers, shard } from "./values.js";

/** The flags of every command that reads a recording. */
export function addRecordingFlags(command: Command): Command {
  return addBinaryFlags(addInputFlags(command))
    .option("--no-demangle", "keep C++ and Rust names as they are")
    .option("--time <range>", "only START,END in seconds, or percentages: 10%/2, 0%-10%")
    .option("-C, --cpu <list>", "only these processors, such as 0,2-5", numbers)
    .option("--pid <list>", "only these processes", numbers)
    .option("--tid <list>", "only these threads", numbers)
    .option("--shard <k/n>", "do only the K-th of N parts", shard)
    .option("-j, --jobs <n>", "decode on this many threads (default: all cores)", count)
    .option("-q, --quiet", "show no progress and no summary");
}
