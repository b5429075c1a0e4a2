import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { ImageStore } from "../../src/machine/images/image-store.js";
import { openPerfData } from "../../src/perf-data/open.js";
import { QueueSource } from "../../src/scan/queues/queue.js";
import { scanRecording } from "../../src/scan/scan.js";

const PIECE = 1 << 24;

/**
 * Times libipt's block decoder on each queue in turn, or gives undefined without libipt. It gets the trace already
 * extracted and all mappings as one address space, so the recording must be of one program.
 */
export async function timeLibipt(path: string, symfs: string | undefined, folder: string) {
  const program = join(folder, "libipt-blocks");
  const source = join(import.meta.dirname, "libipt-blocks.c");
  if (spawnSync("cc", ["-O2", "-o", program, source, "-lipt"]).status !== 0) return undefined;
  const data = await openPerfData(path);
  const scan = await scanRecording(data, async () => {});
  const images = new ImageStore({ symfs });
  const sections = new Map<string, string[]>();
  for (const change of scan.sideband.changes) {
    if (change.kind !== "mmap") continue;
    const { path: name, pageOffset, length, start } = change.mmap;
    const file = images.open({ path: name, buildId: scan.buildIds.get(name) }).foundAt;
    if (file) sections.set(`${start}`, [file, pageOffset, length, start].map(String));
  }
  const total = { seconds: 0, instructions: 0, errors: 0 };
  for (const [index, queue] of scan.queues.entries()) {
    const trace = join(folder, `queue-${index}.pt`);
    for (let position = 0; position < queue.size; position += PIECE) {
      const bytes = new Uint8Array(Math.min(PIECE, queue.size - position));
      new QueueSource(data.source, queue).read(bytes, position);
      appendFileSync(trace, bytes);
    }
    const began = performance.now();
    const counts = execFileSync(program, [trace, ...[...sections.values()].flat()], { encoding: "utf8" }).split(" ");
    total.seconds += (performance.now() - began) / 1000;
    total.instructions += Number(counts[0]);
    total.errors += Number(counts[1]);
  }
  data.close();
  return total;
}
