import { Option } from "commander";
import { ItraceError } from "../../base/errors.js";
import { printLineProfile } from "../../library/views/counts.js";
import { printProfile } from "../../library/views/profile.js";
import { LINE_ORDERS, type LineOrder } from "../../views/counts/options.js";
import { PROFILE_ORDERS, type ProfileOrder } from "../../views/profile.js";
import { refuseScopeFlags, requireRecording, type ViewCommand, type ViewFlags } from "./view-command.js";

interface ProfileFlags extends ViewFlags {
  by?: "function" | "line";
  sort?: ProfileOrder | LineOrder;
  json?: boolean;
  inline?: boolean;
  fullSourcePath?: boolean;
}

const ORDERS = [...new Set([...PROFILE_ORDERS, ...LINE_ORDERS])];

export const profileCommand: ViewCommand<ProfileFlags> = {
  name: "profile",
  description: "sum the calls of each function",
  examples: `
  itrace profile perf.data                   the functions by their total time
  itrace profile --sort self | head          where the time itself goes
  itrace profile --by line | head            the source lines that ran the most instructions
  itrace profile -G handle_request --json    only inside handle_request, for a program to read`,
  addFlags: (command) =>
    command
      .addOption(new Option("-s, --sort <column>", "the order of the rows (default: total)").choices(ORDERS))
      .option("--json", "print JSON, with times in nanoseconds"),
  addOwnFlags: (command) =>
    command
      .addOption(new Option("--by <unit>", "what a row stands for (default: function)").choices(["function", "line"]))
      .option("--inline", "give inlined functions rows of their own, as --by line always does")
      .option("--full-source-path", "give source files by their whole paths"),
  check(flags) {
    if (flags.by === "line") refuseScopeFlags(flags, "--by line");
    else if (flags.fullSourcePath) throw new ItraceError("USAGE", "--full-source-path is for --by line");
  },
  // Each of the two checks that it has the column.
  write(input, destination, options, { by, sort, json, inline, fullSourcePath }) {
    if (by !== "line")
      return printProfile(input, destination, { ...options, json, inline, sort: sort as ProfileOrder });
    const recording = requireRecording(input, "--by line");
    return printLineProfile(recording, destination, { ...options, json, fullSourcePath, sort: sort as LineOrder });
  },
};
