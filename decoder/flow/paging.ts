import { type BlockCache, exitOf, lengthOf } from "../code/block-cache.js";
import { Block, Exit } from "../code/block-layout.js";
import type { Site } from "../code/sites.js";

/** Where an instruction lies ahead: after so many direct branches, and then so many other instructions. */
interface PlaceAhead {
  readonly site: Site;
  readonly branches: number;
  readonly instructions: number;
}

/** `mov %reg,%cr3` is 0F 22 and a ModRM byte that names register 3. It may have a REX prefix. */
const code = new Uint8Array(4);

/** The first MOV to CR3 that runs from `start` on without any packet. */
export function findMoveToCr3(blocks: BlockCache, start: Site, maxBranches: number): PlaceAhead | undefined {
  for (let first = start, branches = 0; first >= 0 && branches < maxBranches; branches++) {
    const head = blocks.head(first);
    if (exitOf(head) === Exit.None) break;
    for (let site = first, instructions = 0; instructions < lengthOf(head); instructions++) {
      if (instructions > 0) site = blocks.successor(site);
      if (movesToCr3(blocks, site)) return { site, branches, instructions };
    }
    if (exitOf(head) !== Exit.Jump && exitOf(head) !== Exit.Call) break;
    first = blocks.words[first * Block.Words + Block.Taken];
  }
  return undefined;
}

function movesToCr3(blocks: BlockCache, site: Site): boolean {
  const size = blocks.sizeAt(site);
  if (size !== 3 && size !== 4) return false;
  blocks.sites.region(site)?.read(code, blocks.sites.offset(site));
  const hasOtherPrefix = size === 4 && (code[0] & 0xf4) !== 0x40;
  return !hasOtherPrefix && code[size - 3] === 0x0f && code[size - 2] === 0x22 && ((code[size - 1] >> 3) & 7) === 3;
}
