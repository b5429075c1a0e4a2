import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { CodeMode } from "../../../decoder/code/address-space.js";
import { BlockBuilder } from "../../../decoder/code/block-builder.js";
import { BlockCache } from "../../../decoder/code/block-cache.js";
import { Block, Head } from "../../../decoder/code/block-layout.js";
import { BranchFlag } from "../../../decoder/code/branch-flags.js";
import { SiteTable } from "../../../decoder/code/sites.js";
import { fuzzRuns } from "../../support/fuzz.js";
import { SAMPLE_RECORDING } from "../../support/itrace.js";

const builds = vi.spyOn(BlockBuilder.prototype, "build");

/** The block that starts at every byte of some code, by addresses. */
function blocksOf(code: Uint8Array, start: bigint, mode: CodeMode) {
  const read = (into, offset) =>
    Buffer.from(code.buffer, code.byteOffset, code.length).copy(into, 0, Math.min(offset, code.length));
  const region = { start, size: code.length, read };
  const space = { id: 2, regionAt: () => region };
  const sites = new SiteTable();
  const rows = { flags: BranchFlag.Call, also: (_flags, from) => sites.low[from] % 3 === 0 };
  const blocks = new BlockCache(sites, { returnCompression: true, rows });
  const spell = (link) => (link < 0 ? `~${sites.address(~link)}` : sites.address(link));
  return Array.from(code, (_, offset) => {
    const address = start + BigInt(offset);
    const site = blocks.cover(sites.find(space, Number(BigInt.asIntN(32, address)), Number(address >> 32n), mode));
    const head = blocks.head(site);
    if (head === Head.Unreadable) return "unreadable";
    const links = [Block.Next, Block.Taken, Block.Last].map((word) => spell(blocks.words[site * Block.Words + word]));
    return `${head} ${links} ${blocks.sizeAt(site)}`;
  });
}

/** Returns the share of its attempts in which WebAssembly built the block. */
function expectSameBlocks(code: Uint8Array, start: bigint, mode: CodeMode) {
  builds.mockClear();
  const fast = blocksOf(code, start, mode);
  const share = builds.mock.results.filter(({ value }) => value).length / builds.mock.results.length;
  vi.stubGlobal("WebAssembly", undefined);
  try {
    expect(fast).toEqual(blocksOf(code, start, mode));
  } finally {
    vi.unstubAllGlobals();
  }
  return share;
}

test("WebAssembly builds the same blocks as JavaScript from any bytes", () => {
  // Prefixes, escapes, groups, and short branches, which go round in circles.
  const telling = fc.constantFrom(
    0x0f,
    0x66,
    0x67,
    0x48,
    0xf3,
    0xc4,
    0xc5,
    0x62,
    0xff,
    0xf7,
    0xeb,
    0xe8,
    0xc3,
    0,
    0xfe,
  );
  const code = fc.array(fc.oneof(fc.noBias(fc.nat(255)), telling), { minLength: 300, maxLength: 400 });
  const mode = fc.constantFrom(CodeMode.Bits64, CodeMode.Bits32);
  let built = 0;
  const property = fc.property(code, fc.constantFrom(0x401000n, 0x1_ffff_ff80n), mode, (bytes, start, bits) => {
    built += expectSameBlocks(Uint8Array.from(bytes), start, bits);
  });
  fc.assert(property, fuzzRuns(200));
  expect(built / fuzzRuns(200).numRuns).toBeGreaterThan(0.1);
});

test("and from a real program, across pages and while the tables grow", () => {
  const code = Buffer.alloc(40_000, readFileSync(`${SAMPLE_RECORDING.symfs}/bin/demo`));
  expect(expectSameBlocks(code, 0x7f00_0000_0000n, CodeMode.Bits64)).toBeGreaterThan(0);
});

test("a block may end at sites that others have added beyond the table of blocks", () => {
  const code = Buffer.alloc(1 << 16, 0x90)
    .fill(0xc3, 0, 1)
    .fill(0xc3, 0x101, 0x102);
  const region = { start: 0x1000n, size: code.length, read: (into, offset) => code.copy(into, 0, offset) };
  const space = { id: 2, regionAt: () => region };
  const sites = new SiteTable();
  const blocks = new BlockCache(sites, { returnCompression: true, rows: { flags: 0 } });
  const [first, second] = [0x1000, 0x1100].map((low) => sites.find(space, low, 0));
  const head = blocks.head(first);
  // So many that a size which is stored past the end of its table would land in the first block.
  const crowd = sites.low.length + 4 * Block.Words * first;
  for (let low = 0x2000; sites.count < crowd; low++) sites.find(space, low, 0);
  const [, next] = [0x1101, 0x1102].map((low) => sites.find(space, low, 0));
  blocks.head(second);
  expect([blocks.head(first), blocks.words[next * Block.Words]]).toEqual([head, Head.Unbuilt]);
});
