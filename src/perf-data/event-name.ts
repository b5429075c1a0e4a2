import { type AttrFields, EventType } from "./attr.js";

// biome-ignore format: a table
const HARDWARE = [
  "cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
  "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
];
// biome-ignore format: a table
const SOFTWARE = [
  "cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults", "major-faults",
  "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
];
const CACHES = ["L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"];
const CACHE_OPERATIONS = [
  ["loads", "load-misses"],
  ["stores", "store-misses"],
  ["prefetches", "prefetch-misses"],
];

/** The name that perf shows for an event whose recording gives it none, such as `cycles:u`. */
export function defaultEventName(attr: AttrFields): string {
  if (attr.type === EventType.Tracepoint) return "unknown tracepoint";
  const name = baseName(attr);
  if (name === undefined) return `unknown attr type: ${attr.type}`;
  const letters = modifiers(attr);
  return letters === "" ? name : `${name}:${letters}`;
}

function baseName(attr: AttrFields): string | undefined {
  // On a hybrid processor, the high half of a generic event's config says which PMU counts it.
  const event = Number(BigInt.asUintN(32, attr.config));
  switch (attr.type) {
    case EventType.Hardware:
      return HARDWARE[event] ?? "unknown-hardware";
    case EventType.Software:
      return SOFTWARE[event] ?? "unknown-software";
    case EventType.HardwareCache: {
      const cache = CACHES[event & 0xff];
      const operation = CACHE_OPERATIONS[(event >> 8) & 0xff]?.[(event >> 16) & 0xff];
      return cache && operation ? `${cache}-${operation}` : "unknown-hardware-cache";
    }
    case EventType.Raw:
      return `raw 0x${attr.config.toString(16)}`;
    case EventType.Breakpoint: {
      const access = [..."rwx"].filter((_, bit) => attr.breakpointType & (1 << bit));
      return `mem:0x${attr.config1.toString(16)}:${access.join("")}`;
    }
    default:
      return undefined;
  }
}

/** The letters that would have to follow the name on perf's command line to ask for this event. */
function modifiers(attr: AttrFields): string {
  const included = (...choices: [letter: string, excluded: boolean][]): string =>
    choices.map(([letter, excluded]) => (excluded ? "" : letter)).join("");
  const levels = included(["k", attr.excludeKernel], ["u", attr.excludeUser], ["h", attr.excludeHv]);
  const letters = (levels === "kuh" ? "" : levels) + "p".repeat(attr.preciseIp);
  // perf spells out host and guest for a plain event that includes guests, and for a modified one that does not.
  const modified = levels !== "kuh" || attr.preciseIp > 0;
  const spelled = attr.excludeHost || attr.excludeGuest === modified;
  return spelled ? letters + included(["H", attr.excludeHost], ["G", attr.excludeGuest]) : letters;
}
