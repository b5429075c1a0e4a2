import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Arena } from "../../../decoder/memory/arena.js";
import { openRecording } from "../../../src/index.js";
import { Packets } from "../../../src/testing/encode/packets.js";
import { BUILT_LIBRARY, captured } from "../../support/itrace.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const BASE = 0x400000;
/** Each is `jz +1; nop`, of which a run makes two sites. Together they are more than a thread keeps. */
const BRANCHES = 600_000;
const BETWEEN_PSBS = 6000;

const folder = temporaryFolder();
const [image, trace] = [join(folder, "code"), join(folder, "trace")];
writeFileSync(image, Buffer.alloc(3 * BRANCHES + 64, "740190", "hex"));
const packets = new Packets();
for (let done = 0; done < BRANCHES; done += BETWEEN_PSBS)
  packets.psb(BigInt(BASE + 3 * done)).tnt("T".repeat(BETWEEN_PSBS));
writeFileSync(trace, packets.bytes);

const digestOf = (bytes) => createHash("sha1").update(bytes).digest("hex");
const column = (branch: number) => (BASE + 3 * branch).toString(16).padStart(16);
const lines = Array.from({ length: BRANCHES }, (_, branch) => ` ${column(branch)} => ${column(branch + 1)}\n`);
const expected = digestOf(lines.join(""));

async function textBy(open: typeof openRecording, jobs: number, itrace = "b") {
  const recording = await open(trace, { raw: { images: [{ path: image, address: BigInt(BASE) }] } });
  const options = { itrace, fields: "ip,addr", jobs, windowBytes: 4096 };
  return digestOf(await captured((to) => recording.print(to, options)).finally(() => recording.close()));
}

test("text stays right when the cache of sites starts afresh in the same memory", async () => {
  const clears = vi.spyOn(Arena.prototype, "clear");
  expect(await textBy(openRecording, 1)).toBe(expected);
  expect(clears).toHaveBeenCalledTimes(2);
});

test("also in workers, whose output may still wait to be read", async () => {
  expect(await textBy((await import(BUILT_LIBRARY)).openRecording, 2)).toBe(expected);
});

test("and in workers that take turns, and may have decoded a window ahead", async () => {
  // The count of instructions is carried, and never reaches this period.
  expect(await textBy((await import(BUILT_LIBRARY)).openRecording, 2, "bi1000000000i")).toBe(expected);
});
