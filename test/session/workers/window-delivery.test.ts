import { closeSync, openSync, readFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sharedFileOf } from "../../../src/base/files/shared-file.js";
import { ChunkWriter } from "../../../src/output/chunk-writer.js";
import type { WindowReport } from "../../../src/session/job.js";
import { type Assignment, passTurn, Shared, Slots } from "../../../src/session/workers/protocol.js";
import { WindowDelivery } from "../../../src/session/workers/window-delivery.js";
import { generateRecording } from "../../bench/generate.js";
import { using } from "../../support/itrace.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const words = (count: number) => new Int32Array(new SharedArrayBuffer(4 * count));

/** One worker's delivery, with the file that it may append to and the text of the chunks that it has sent. */
function deliveryTo(flags = "w") {
  const path = join(temporaryFolder(), "output");
  closeSync(openSync(path, "w"));
  const fd = openSync(path, flags);
  onTestFinished(() => closeSync(fd));
  const [shared, slots, sent] = [words(Shared.Count), words(Slots.Count + 1), [] as number[]];
  const delivery = new WindowDelivery({ shared, slots, fd } as Assignment, (message) => {
    if (message.kind === "chunk") sent.push(message.end - message.start);
  });
  const out = new ChunkWriter(delivery);
  const write = (text: string) => {
    out.write(Buffer.from(text));
    out.flush();
  };
  const end = () => delivery.end({} as WindowReport);
  return { delivery, shared, slots, sent, write, end, appended: () => readFileSync(path, "utf8") };
}

test("a worker appends in its turn, and passes the turn on", () => {
  const { delivery, shared, sent, write, end, appended } = deliveryTo();
  delivery.begin(0);
  write("one");
  write("two");
  end();
  expect([appended(), sent, shared[Shared.Turn]]).toEqual(["onetwo", [], 1]);
});

test("it does not overtake the chunks that it sent before its turn", () => {
  const { delivery, shared, slots, sent, write, end, appended } = deliveryTo();
  delivery.begin(1);
  write("a");
  passTurn(shared, 0);
  write("bb");
  end();
  expect([appended(), sent, shared[Shared.Turn]]).toEqual(["", [1, 2], 1]);
  slots.fill(0);
  passTurn(shared, 1);
  delivery.begin(2);
  write("ccc");
  expect([appended(), sent]).toEqual(["ccc", [1, 2]]);
});

test("what it fails to write goes to the main thread", () => {
  const { delivery, sent, write } = deliveryTo("r");
  delivery.begin(0);
  write("lost");
  expect(sent).toEqual([4]);
});

test("/dev/null is shared", () => {
  const fd = openSync(devNull, "w");
  onTestFinished(() => closeSync(fd));
  expect(sharedFileOf(fd)).toEqual({ fd, appendedBytes: 0 });
});

test.each(["print", "inject"] as const)("three workers %s the same file as one thread", async (method) => {
  const recording = generateRecording(temporaryFolder(), { bytes: 600_000, cpus: 2 });
  const fileOf = async (jobs: number) => {
    const path = join(temporaryFolder(), "output");
    await using(recording, (opened) => opened[method](path, { itrace: "cr", jobs, windowBytes: 16_384 }));
    return readFileSync(path);
  };
  const [alone, shared] = [await fileOf(1), await fileOf(3)];
  expect(alone.length).toBeGreaterThan(1e6);
  expect(shared.equals(alone)).toBe(true);
});
