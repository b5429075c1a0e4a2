// The flags that `graph` and `export` share.

import { type Command, InvalidArgumentError } from "commander";
import { checkCallChoice } from "../../library/views/chosen-calls.js";
import { count } from "../flags/values.js";
import type { ViewFlags } from "./view-command.js";

export interface SingleCallFlags extends ViewFlags {
  call?: number;
  slowest?: number;
  lines?: boolean;
}

export function addSingleCallFlags(command: Command): Command {
  return command
    .option("--call <n>", "only this call of the -G function; they count from 0, as latency shows them", ordinal)
    .option("--slowest <n>", "only the n slowest calls of the -G function", count)
    .option("--lines", "show the source line from which each call was made");
}

export function checkSingleCallFlags({ graphFuncs: roots, call, slowest }: SingleCallFlags): void {
  checkCallChoice({ roots, call, slowest });
}

function ordinal(text: string): number {
  if (!/^#?\d{1,10}$/.test(text)) throw new InvalidArgumentError("Expected a whole number from 0.");
  return Number(text.replace("#", ""));
}
