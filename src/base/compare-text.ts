/** For sorting. Unlike `localeCompare`, it gives the same order on every machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
