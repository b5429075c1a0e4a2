// The parts of a line that show stacks: the last branches, and the depth of a call.

import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { NO_SITE, type Site } from "../../../decoder/code/sites.js";
import { EntryFlag } from "../../../synth/samples/last-branches.js";
import type { AddressFormatter } from "./address-formatter.js";
import type { EarlierLines } from "./earlier-lines.js";
import { type FragmentPool, SiteFragments } from "./fragments.js";
import { type Part, remembering, writeSpaces } from "./parts.js";

// biome-ignore format: a table
const BRANCH_TYPES = [
  "", "COND", "UNCOND", "IND", "CALL", "IND_CALL", "RET", "SYSCALL", "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",
  "SERROR", "NO_TX", "",
];
const SPACES_PER_FRAME = 4;
/** Keeps a line well within a chunk. */
const DEEPEST_INDENT = 1 << 16;

/** `lead` comes before each entry, and `textOf` formats each of its two ends. */
export function branchStackPart(pool: FragmentPool, lead: string, textOf: (site: Site) => string): Part {
  const sources = new SiteFragments(pool, (site) => lead + textOf(site));
  const targets = new SiteFragments(pool, (site) => `/${textOf(site)}`);
  const suffixOf = remembering(pool, entryFlagsText);
  return ({ lastBranches: { words, start, end } }, sample, out) => {
    for (let at = start[sample]; at < end[sample]; at += 3) {
      pool.write(sources.of(words[at]), out);
      pool.write(targets.of(words[at + 1]), out);
      pool.write(suffixOf(words[at + 2]), out);
    }
  };
}

/** The function that a branch enters or leaves, indented by its depth. */
export function callIndentPart(pool: FragmentPool, formatter: AddressFormatter, earlier: EarlierLines): Part {
  const names = new SiteFragments(pool, (site) => formatter.functionName(site));
  return (batch, sample, out) => {
    const flags = batch.flags[sample];
    const enters = flags & (BranchFlag.Call | BranchFlag.TraceBegin);
    const leaves = flags & (BranchFlag.Return | BranchFlag.TraceEnd);
    const site = enters ? batch.addr[sample] : leaves ? batch.ip[sample] : NO_SITE;
    let length = 0;
    if (site !== NO_SITE) {
      const name = names.of(site);
      const indent = SPACES_PER_FRAME * Math.min(batch.depth[sample], DEEPEST_INDENT);
      writeSpaces(indent, out);
      pool.write(name, out);
      length = indent + pool.lengthOf(name);
    }
    writeSpaces(earlier.paddingAfter(length), out);
  };
}

function entryFlagsText(flags: number): string {
  const prediction = flags & EntryFlag.Predicted ? "P" : flags & EntryFlag.Mispredicted ? "M" : "-";
  const transaction = `${flags & EntryFlag.InTransaction ? "X" : "-"}/${flags & EntryFlag.Abort ? "A" : "-"}`;
  return `/${prediction}/${transaction}/${(flags >> 4) & 0xffff}/${BRANCH_TYPES[(flags >> 20) & 15]} `;
}
