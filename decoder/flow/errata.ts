/**
 * The published errata that a decoder must know of in advance. Others need no switch, as their packets are never valid
 * otherwise: a FUP in a PSB+ before a TIP.PGE (BDM70), a FUP missing after an overflow (SKD010), a TIP.PGD (APL11) or a
 * FUP and a TIP.PGE (APL12) after one, a TIP.PGD without the target of a direct branch (SKL014), and a CYC or an MTC
 * dropped before a PSB (SKL168).
 */
export interface Errata {
  /** BDM64: the branch before a transaction's abort may have a wrong target. */
  readonly wrongBranchBeforeAbort: boolean;
  /** SKD007: an overflow packet may start in the middle of a CYC. */
  readonly overflowInsideCyc: boolean;
  /** SKD022: a VM entry that ends the trace may send a FUP, as if it had been interrupted. */
  readonly fupBeforeVmEntry: boolean;
  /** On Goldmont, a FUP at an indirect branch may give the address of the instruction after it. */
  readonly fupAfterBranch: boolean;
}

// Models of family 6.
const BROADWELL = [0x3d, 0x47, 0x4f, 0x56];
const SKYLAKE_CLIENTS = [0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6];
const LATER_SERVERS = [0x55, 0x6a, 0x6c, 0x8f, 0xad, 0xae, 0xcf];
// biome-ignore format: a table
const LATER_CLIENTS = [
  0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0x97, 0x9a, 0xa7, 0xa8, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6, 0xcc,
];
const GOLDMONT = [0x5c];
const DIAMOND_RAPIDS = { family: 0x13, model: 1 };

export function errataOf(cpu: { readonly family: number; readonly model: number } | undefined): Errata {
  const isOneOf = (...lists: number[][]): boolean =>
    cpu?.family === 6 && lists.some((list) => list.includes(cpu.model));
  const isDiamondRapids = cpu?.family === DIAMOND_RAPIDS.family && cpu.model === DIAMOND_RAPIDS.model;
  return {
    wrongBranchBeforeAbort: isOneOf(BROADWELL),
    overflowInsideCyc: isOneOf(SKYLAKE_CLIENTS),
    fupBeforeVmEntry: isOneOf(SKYLAKE_CLIENTS, LATER_SERVERS, LATER_CLIENTS) || isDiamondRapids,
    fupAfterBranch: isOneOf(GOLDMONT),
  };
}
