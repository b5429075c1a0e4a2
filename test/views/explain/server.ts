import { assemble } from "../../../src/testing/encode/assembler.js";
import { recordFlow } from "../../support/record-flow.js";

const work = (count: number) => "nop;".repeat(count);

/** `serve` has two loops, a rare call, a rare system call, and a call that is common and has a loop of its own. */
const SOURCE = `
  main: .next: call serve; jz .next; syscall
  serve: ${work(40)}
    .first: nop; jz .first
    .second: nop; nop; jz .second
    jz .common; call rare
    .common: jz .quiet; call lookup
    .quiet: jz .done; call write
    .done: ret
  rare: ${work(300)} ret
  lookup: .scan: nop; jz .scan; ret
  write: syscall; .back: ret`;

export interface Request {
  first?: number;
  second?: number;
  rare?: boolean;
  /** How often `lookup` goes round, if it is called. */
  lookup?: number;
  /** Nanoseconds. */
  write?: number;
  interrupt?: number;
  stall?: number;
}

/** A recording of a server that takes these requests. An instruction takes about a nanosecond. */
export function recordServer(requests: Request[], { hasTime = true, cyc = 1, rareName = "rare" } = {}) {
  const turns = (count: number) => `${"T".repeat(count)}N`;
  const code = assemble(SOURCE);
  code.functions.find(({ name }) => name === "rare").name = rareName;
  return recordFlow({
    code,
    ...(hasTime && { cpus: 1, terms: { cyc } }),
    packets(p) {
      let time = 1000;
      const pass = (nanoseconds: number) => {
        time += nanoseconds;
        return hasTime ? p.tsc(time) : p;
      };
      p.psb("main", hasTime ? { tsc: time } : {});
      for (const [index, { first = 2, second = 2, rare, lookup, write, interrupt, stall = 0 }] of requests.entries()) {
        p.tnt(turns(first));
        pass(44 + 2 * first + stall);
        if (interrupt) {
          p.fup(".second").pgd();
          pass(interrupt).pge(".second");
        }
        p.tnt(`${turns(second)}${rare ? "N" : "T"}`);
        if (rare) pass(300).tnt("T");
        p.tnt(lookup === undefined ? "T" : `N${turns(lookup)}T`);
        pass(6 + 3 * second + 2 * (lookup ?? 0)).tnt(write ? "N" : "T");
        if (write) {
          p.pgd();
          pass(write).pge(".back").tnt("T");
        }
        p.tnt("T").tnt(index < requests.length - 1 ? "T" : "N");
      }
      return p.pgd();
    },
  });
}

/** Requests that differ a little, but for some that are given by their ordinals. */
export function requestsWith(special: Record<number, Request>, count = 60): Request[] {
  return Array.from({ length: count }, (_, at) => ({
    first: 1 + (at % 4),
    ...(at % 5 === 0 && { lookup: 1 }),
    ...special[at],
  }));
}
