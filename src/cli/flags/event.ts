import type { Command } from "commander";
import { ItraceError } from "../../base/errors.js";
import type { EventRequest } from "../../session/call-tracepoints/requests.js";

/** `-e` and `--filter`, which together fill the value `event`. As in perf, a filter is for the event just before it. */
export function addEventFlags(command: Command): Command {
  return command
    .option("-e, --event <name>", "make ftrace:function or synthetic:call_latency, by default nothing else", withEvents)
    .option("--filter <filter>", "keep only the matches of the -e before it, in the kernel's syntax")
    .on("option:filter", (filter: string) => {
      command.setOptionValue("event", withFilter(filter, command.getOptionValue("event")));
    });
}

function withEvents(list: string, earlier: EventRequest[] = []): EventRequest[] {
  return [...earlier, ...list.split(",").map((event) => ({ event }))];
}

function withFilter(filter: string, events: EventRequest[] = []): EventRequest[] {
  const last = events.at(-1);
  if (!last) throw new ItraceError("USAGE", "--filter must follow the -e that it is for");
  if (last.filter !== undefined) {
    throw new ItraceError("USAGE", `-e ${last.event} has two filters: join them with && or ||, or repeat the -e`);
  }
  return [...events.slice(0, -1), { ...last, filter }];
}
