import type { LossCounts } from "../perf-data/losses.js";

/** Something that the kernel could not record. */
export interface Loss {
  readonly kind: "records" | "samples" | "partial-trace" | "truncated-trace";
  /** Of records or samples. For trace, of the pieces that are affected. */
  readonly count: number;
  /** What it means for the output, and how to avoid it. */
  readonly message: string;
}

export function lossesOf({ records, samples, partialTraces, truncatedTraces }: LossCounts): Loss[] {
  const losses: Loss[] = [
    {
      kind: "records",
      count: records,
      message:
        `the kernel lost ${counted(records, "record")}, so switches and mappings may be missing, and what ran may ` +
        "be given the wrong thread or code; record with a larger buffer, as in perf record -m 16M",
    },
    {
      kind: "samples",
      count: samples,
      message: `the kernel lost ${counted(samples, "sample")}; sample less often, or record with a larger buffer (-m)`,
    },
    {
      kind: "partial-trace",
      count: partialTraces,
      message:
        `${counted(partialTraces, "piece")} of trace ${partialTraces === 1 ? "is" : "are"} partial, with gaps inside; ` +
        "on processors that cannot trace beside KVM, the kernel pauses the trace while a virtual machine runs",
    },
    {
      kind: "truncated-trace",
      count: truncatedTraces,
      message:
        `trace was lost ${truncatedTraces === 1 ? "once" : `${truncatedTraces} times`} when its buffer ran full; ` +
        "record with a larger one, as in perf record -m,64M",
    },
  ];
  return losses.filter(({ count }) => count > 0);
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
