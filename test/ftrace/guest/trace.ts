// Runs one live trace with the options in argv[2] (JSON) and prints a summary, also as JSON.
import { LiveTrace } from "../../../src/ftrace/live/live-trace.js";
import { TraceTextParser } from "../../../src/ftrace/text/trace-text.js";

const { leave, ...options } = JSON.parse(process.argv[2]);
const trace = new LiveTrace({ commandOutput: "ignore", ...options });
const parser = new TraceTextParser();
const seen = { names: new Set(), comms: new Set(), cpus: new Set(), tids: new Set() };
let error;
try {
  for await (const events of parser.read(trace)) {
    if (seen.names.size === 0) console.error("tracing");
    for (const event of events.filter(({ kind }) => kind === "enter")) {
      seen.names.add(event.name);
      seen.comms.add(event.thread.comm);
      seen.tids.add(event.thread.tid);
      seen.cpus.add(event.cpu);
    }
    if (leave === "break") break;
    if (leave === "exit") process.exit(9);
    if (leave === "stall") await new Promise((resolve) => setTimeout(resolve, 600_000));
  }
} catch (caught) {
  error = caught.message;
}
const lists = Object.fromEntries(Object.entries(seen).map(([key, set]) => [key, [...set].sort()]));
const { commandExit, interruptedBy } = trace;
console.log(JSON.stringify({ ...lists, skipped: parser.skipped.count, commandExit, interruptedBy, error }));
