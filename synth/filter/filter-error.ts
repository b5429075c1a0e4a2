/** A filter that cannot be compiled. The message shows the filter, with a caret under the place. */
export class FilterError extends Error {
  override readonly name = "FilterError";

  constructor(
    readonly reason: string,
    readonly filter: string,
    readonly position: number,
  ) {
    super(`bad filter: ${reason}\n${excerpt(filter, position)}`);
  }
}

const CONTEXT = 60;

function excerpt(filter: string, position: number): string {
  const start = Math.max(0, position - CONTEXT);
  const before = (start > 0 ? "…" : "") + filter.slice(start, position);
  const after = filter.slice(position, position + CONTEXT) + (filter.length > position + CONTEXT ? "…" : "");
  return `  ${(before + after).replace(/\p{Cc}/gu, " ")}\n  ${" ".repeat([...before].length)}^`;
}
