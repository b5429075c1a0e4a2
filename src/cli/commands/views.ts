import type { Command } from "commander";
import { addRecordingFlags } from "../flags/recording.js";
import { exportCommand } from "../views/export.js";
import { graphCommand } from "../views/graph.js";
import { latencyCommand } from "../views/latency.js";
import { profileCommand } from "../views/profile.js";
import { runView } from "../views/show.js";
import { addScopeFlags, type ViewCommand, type ViewFlags } from "../views/view-command.js";

const VIEWS: readonly ViewCommand[] = [graphCommand, profileCommand, latencyCommand, exportCommand];

export function defineViewCommands(program: Command): void {
  for (const view of VIEWS) {
    const command = addScopeFlags(addRecordingFlags(program.command(view.name).description(view.description)))
      .option("--ftrace", "the input is function_graph text; needed only for a pipe")
      .addHelpText("after", `\nExamples:${view.examples}`)
      .action((file: string | undefined, flags: ViewFlags) => runView(view, file, flags));
    view.addFlags?.(command);
    view.addOwnFlags?.(command);
  }
}
