import { jsonWithList } from "../../base/escape.js";
import type { Destination } from "../../base/files/destination.js";
import { checkArguments } from "../arguments.js";
import type { Recording } from "../recording.js";
import { type ViewSummary, writeView } from "./open-view.js";
import type { Tail, TailOptions } from "./tail-runs.js";

/** The end of each thread: where its trace stops, its stack there, and what it did last. */
export async function tailOf(recording: Recording, options: TailOptions = {}): Promise<Tail> {
  checkArguments({ recording, options });
  return (await import("./tail-runs.js")).findTail(recording, options);
}

/** Writes the end of each thread as text, or as JSON. */
export async function printTail(
  recording: Recording,
  destination: Destination,
  options: TailOptions & { readonly json?: boolean } = {},
): Promise<ViewSummary> {
  checkArguments({ recording, destination, options });
  const { threadText } = await import("../../views/tail/tail-text.js");
  return writeView(recording, destination, options, async () => {
    const { threads, summary } = await tailOf(recording, options);
    const text = options.json
      ? jsonWithList({}, "threads", threads)
      : threads.map((thread, index) => (index > 0 ? "\n" : "") + threadText(thread));
    return { text, summary };
  });
}
