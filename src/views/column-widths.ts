/** The length of the longest cell of each column, up to a limit. */
export function columnWidths(rows: readonly (readonly string[])[], limit = Number.POSITIVE_INFINITY): number[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, Math.min(cell.length, limit));
  return widths;
}
