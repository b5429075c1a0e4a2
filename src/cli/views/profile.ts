import { Option } from "commander";
import { printProfile } from "../../library/views/profile.js";
import { PROFILE_ORDERS, type ProfileOrder } from "../../views/profile.js";
import type { ViewCommand, ViewFlags } from "./view-command.js";

interface ProfileFlags extends ViewFlags {
  sort?: ProfileOrder;
  json?: boolean;
}

export const profileCommand: ViewCommand<ProfileFlags> = {
  name: "profile",
  description: "sum the calls of each function",
  examples: `
  itrace profile perf.data                   the functions by their total time
  itrace profile --sort self | head          where the time itself goes
  itrace profile -G handle_request --json    only inside handle_request, for a program to read`,
  addFlags: (command) =>
    command
      .addOption(
        new Option("-s, --sort <column>", "the order of the functions (default: total)").choices(PROFILE_ORDERS),
      )
      .option("--json", "print JSON, with times in nanoseconds"),
  write: (input, destination, options, { sort, json }) => printProfile(input, destination, { ...options, sort, json }),
};
