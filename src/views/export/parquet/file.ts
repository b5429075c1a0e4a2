import type { Sink } from "../../../base/files/destination.js";
import type { CallReducer } from "../../call-reducer.js";
import type { CallPass } from "../../view.js";
import { Footer, MAGIC } from "./footer.js";
import { type GroupSummary, RowGroup } from "./row-group.js";

const MAX_GROUP_ROWS = 1 << 18;

/** One row for each call. */
export async function writeParquet(pass: CallPass, sink: Sink): Promise<void> {
  let group = new RowGroup(pass.source);
  const footer = new Footer(group.columns);
  const endGroup = async (leastRows: number): Promise<void> => {
    if (group.rows < leastRows) return;
    const pieces: Uint8Array[] = [];
    footer.add(group.finish((bytes) => pieces.push(bytes)));
    group = new RowGroup(pass.source);
    for (const bytes of pieces) await sink.write(bytes);
  };
  await sink.write(MAGIC);
  await pass.run({ close: (call) => group.add(call) }, () => endGroup(MAX_GROUP_ROWS));
  await endGroup(1);
  await sink.write(footer.encode(pass.unit));
}

export const parquetReducer: CallReducer<undefined, GroupSummary> = {
  name: "parquet",
  create(_, window) {
    let group: RowGroup | undefined;
    const endGroup = (): void => {
      if (group) window.send(group.finish((bytes) => window.out.write(bytes)));
      group = undefined;
    };
    return {
      close(call) {
        group ??= new RowGroup(window);
        group.add(call);
        if (group.rows === MAX_GROUP_ROWS) endGroup();
      },
      endWindow: endGroup,
    };
  },
};
