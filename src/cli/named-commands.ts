import type { Command } from "commander";
import { defineDemoCommand } from "./demo-command.js";
import { defineDumpCommand } from "./dump-command.js";
import { defineFtraceCommands } from "./ftrace-commands.js";
import { defineInfoCommand } from "./info-command.js";
import { defineInjectCommand } from "./inject-command.js";
import { defineScriptCommand } from "./script-command.js";
import { defineViewCommands } from "./view-commands.js";

export function defineNamedCommands(program: Command): void {
  defineScriptCommand(program);
  defineInjectCommand(program);
  defineViewCommands(program);
  defineFtraceCommands(program);
  defineDumpCommand(program);
  defineInfoCommand(program);
  defineDemoCommand(program);
}
