import type { CodeLayout } from "./code-layout.js";
import type { LineRow } from "./debug-info.js";
import type { LineHeader } from "./line-header.js";
import { LineProgram, type LineState } from "./line-program.js";
import { type RangeOf, RangeTable } from "./range-table.js";

const ROWS_IN_RUN = 32;

/**
 * A unit's line table. Its rows would take several times the room of their program, so it keeps only the first of each
 * run of rows, and runs the program from there.
 */
export class LineTable {
  private readonly runs: RangeTable<LineState>;

  constructor(
    private readonly header: LineHeader,
    private readonly layout: CodeLayout,
  ) {
    this.runs = new RangeTable(findRuns(new LineProgram(header, layout)));
  }

  rowAt(offset: number): LineRow | undefined {
    let row = this.runs.at(offset);
    if (!row) return undefined;
    const program = new LineProgram(this.header, this.layout, row);
    while (program.advance() && program.offset <= offset) row = program.save();
    return this.rowOf(row, program.offset);
  }

  /** In the order of the table. */
  rows(): LineRow[] {
    const rows: LineRow[] = [];
    const program = new LineProgram(this.header, this.layout);
    for (let row: LineState | undefined; program.advance(); row = program.endsSequence ? undefined : program.save()) {
      if (row && row.offset <= program.offset) rows.push(this.rowOf(row, program.offset));
    }
    return rows;
  }

  private rowOf({ offset, file, line, column, discriminator, isStatement }: LineState, to: number): LineRow {
    return { from: offset, to, file: this.header.pathOf(file), line: line >>> 0, column, discriminator, isStatement };
  }
}

/** Within a run, offsets never fall. */
function findRuns(program: LineProgram): RangeOf<LineState>[] {
  const runs: RangeOf<LineState>[] = [];
  let first: LineState | undefined;
  let to = 0;
  let count = 0;
  while (program.advance()) {
    const { offset, endsSequence } = program;
    const follows = offset >= to;
    if (follows) to = offset;
    if (first && follows && !endsSequence && ++count < ROWS_IN_RUN) continue;
    if (first && to > first.offset) runs.push({ from: first.offset, to, value: first });
    first = endsSequence || Number.isNaN(offset) ? undefined : program.save();
    to = offset;
    count = 0;
  }
  return runs;
}
