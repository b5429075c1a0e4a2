/**
 * The published errata that a decoder must know of in advance. Others need no switch, as their packets are never valid
 * otherwise: a FUP in a PSB+ before a TIP.PGE (BDM70), a FUP missing after an overflow (SKD010), and a TIP.PGD (APL11) or
 * a FUP and a TIP.PGE (APL12) after one.
 */
export interface Errata {
  /** BDM64: the branch before a transaction's abort may have a wrong target. */
  readonly wrongBranchBeforeAbort: boolean;
  /** SKD007: an overflow packet may start in the middle of a CYC. */
  readonly overflowInsideCyc: boolean;
  /** On Goldmont, a FUP at an indirect branch may give the address of the instruction after it. */
  readonly fupAfterBranch: boolean;
}

const BROADWELL = [0x3d, 0x47, 0x4f, 0x56];
const SKYLAKE = [0x4e, 0x5e, 0x55, 0x8e, 0x9e, 0xa5, 0xa6];
const GOLDMONT = [0x5c];

export function errataOf(cpu: { readonly family: number; readonly model: number } | undefined): Errata {
  const isOneOf = (models: number[]): boolean => cpu?.family === 6 && models.includes(cpu.model);
  return {
    wrongBranchBeforeAbort: isOneOf(BROADWELL),
    overflowInsideCyc: isOneOf(SKYLAKE),
    fupAfterBranch: isOneOf(GOLDMONT),
  };
}
