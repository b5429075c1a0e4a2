import type { Sink } from "../../../base/files/destination.js";
import type { CallReducer } from "../../call-reducer.js";
import type { CallPass } from "../../view.js";
import { Footer, MAGIC } from "./footer.js";
import { type GroupSummary, RowGroup } from "./row-group.js";

/** A window seldom has so many calls, but the text of a kernel tracer is one window. */
const MAX_GROUP_ROWS = 1 << 18;

/** One row for each call. */
export async function writeParquet(pass: CallPass, sink: Sink): Promise<void> {
  const footer = new Footer(new RowGroup(pass.source).columns);
  await sink.write(MAGIC);
  for await (const { bytes, parts } of pass.reduce(parquetReducer, undefined, { rootsSpanTails: false })) {
    await sink.write(bytes);
    for (const group of parts) footer.add(group);
  }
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
