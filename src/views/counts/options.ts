// What the command must know before the code that counts is loaded.

export const COUNT_FORMATS = ["lcov", "bolt", "llvm-prof"] as const;
export type CountFormat = (typeof COUNT_FORMATS)[number];

export const LINE_ORDERS = ["instructions", "count", "self", "name"] as const;
export type LineOrder = (typeof LINE_ORDERS)[number];

/** The format that the extension of a path stands for, if it is one of counts. */
export function countFormatOfPath(path: string): CountFormat | undefined {
  return /\.(info|lcov)$/i.test(path) ? "lcov" : undefined;
}
