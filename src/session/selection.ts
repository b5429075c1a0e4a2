import type { Site, SiteTable } from "../../decoder/sites.js";
import type { Mapping } from "../machine/mapping.js";
import type { Selection } from "./job.js";
import type { Queue } from "./queue.js";

/** A processor that is not known, as in a per-thread recording, matches no list of processors. */
export function selectsThread({ cpus, pids, tids }: Selection, pid: number, tid: number, cpu: number): boolean {
  return (cpus?.has(cpu) ?? true) && (pids?.has(pid) ?? true) && (tids?.has(tid) ?? true);
}

export function mayHoldSelected({ cpus, tids }: Selection, queue: Queue): boolean {
  return (cpus?.has(queue.cpu) ?? true) && (queue.cpu >= 0 || (tids?.has(queue.tid) ?? true));
}

/** Tells whether samples at an address are wanted, or is undefined if all are. */
export function addressFilter({ symbols }: Selection, sites: SiteTable<Mapping>): ((ip: Site) => boolean) | undefined {
  if (!symbols) return undefined;
  const verdicts = new Map<Site, boolean>();
  return (ip) => {
    let verdict = verdicts.get(ip);
    if (verdict === undefined) {
      const name = sites.region(ip)?.symbolAt(sites.offset(ip))?.name;
      verdict = name !== undefined && symbols.has(name);
      verdicts.set(ip, verdict);
    }
    return verdict;
  };
}
