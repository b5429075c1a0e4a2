import type { Site, SiteTable } from "../../decoder/code/sites.js";
import { answersTo } from "../../synth/filter/function-names.js";
import type { Mapping } from "../machine/mapping.js";
import type { Queue } from "../scan/queues/queue.js";
import type { Selection } from "./job.js";

/** A processor that is not known, as in a per-thread recording, matches no list of processors. */
export function selectsThread(selection: Selection, pid: number, tid: number, cpu: number, comm?: string): boolean {
  const { cpus, pids, tids, comms } = selection;
  const hasName = comm === undefined || (comms?.has(comm) ?? true);
  return hasName && (cpus?.has(cpu) ?? true) && (pids?.has(pid) ?? true) && (tids?.has(tid) ?? true);
}

export function mayHoldSelected({ cpus, tids }: Selection, queue: Queue): boolean {
  return (cpus?.has(queue.cpu) ?? true) && (queue.cpu >= 0 || (tids?.has(queue.tid) ?? true));
}

/** Tells whether samples at an address are wanted, or is undefined if all are. */
export function addressFilter(selection: Selection, sites: SiteTable<Mapping>): ((ip: Site) => boolean) | undefined {
  if (!selection.symbols && !selection.dsos) return undefined;
  const verdicts = new Map<Site, boolean>();
  return (ip) => {
    let verdict = verdicts.get(ip);
    if (verdict === undefined) {
      const mapping = sites.region(ip);
      verdict = mapping !== undefined && selectsPlace(selection, mapping, sites.offset(ip));
      verdicts.set(ip, verdict);
    }
    return verdict;
  };
}

function selectsPlace({ symbols, dsos }: Selection, mapping: Mapping, offset: number): boolean {
  const path = mapping.file.name;
  if (dsos && !dsos.has(path) && !dsos.has(path.slice(path.lastIndexOf("/") + 1))) return false;
  if (!symbols) return true;
  const symbol = mapping.symbolAt(offset);
  if (symbol && symbols.has(symbol.name)) return true;
  // As in perf, a cold part is selected by its own name.
  const found = mapping.file.image.functionAt(mapping.imageOffset + offset);
  return found !== undefined && !found.isPart && [...symbols].some((name) => answersTo(found, name));
}
