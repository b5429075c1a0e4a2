import type { Sink } from "../../base/files/destination.js";
import type { EventAttr } from "../../perf-data/attr.js";
import type { Features } from "../../perf-data/features.js";
import { featuresFor, fileEpilogue, filePrologue, pipePrologue } from "../../perf-data/write-header.js";
import { FINISHED_ROUND } from "./record-encoder.js";

/** Wraps the records that `produce` writes in a perf.data: a file, or pipe mode where the sink cannot seek. */
export async function writeContainer<T>(
  sink: Sink,
  attrs: readonly EventAttr[],
  originalFeatures: Features,
  produce: (write: Sink["write"]) => Promise<T>,
): Promise<T> {
  const features = featuresFor(attrs, originalFeatures);
  let dataSize = 0;
  await sink.write(sink.overwrite ? filePrologue(attrs) : pipePrologue(attrs, features));
  const result = await produce((bytes) => {
    dataSize += bytes.length;
    return sink.write(bytes);
  });
  if (sink.overwrite) {
    dataSize += sink.file?.appendedBytes ?? 0;
    // A data size of 0 is the mark of a recorder that was killed.
    if (dataSize === 0) await sink.write(FINISHED_ROUND);
    const { trailer, header } = fileEpilogue(attrs, features, dataSize || FINISHED_ROUND.length);
    await sink.write(trailer);
    sink.overwrite(header, 0);
  }
  return result;
}
