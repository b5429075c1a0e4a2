import { describe, expect, test } from "vitest";
import { scanInput } from "../../src/library/open.js";
import { openMachine } from "../../src/machine/open-machine.js";
import { symbolNotices } from "../../src/machine/symbol-notices.js";
import { recordFlow } from "../support/record-flow.js";
import { decoded } from "./decoded.js";

const record = () =>
  recordFlow({
    code: "main: call __pfx_work; syscall   __pfx_work: jmp.s work   work: __work: jmp.s .end; nop; .end: ret",
    packets: (p) => p.psb("main").tnt("T").pgd(),
  });

describe("-S", () => {
  test.each(["work", "__work"])("%s selects the function and its padding", async (name) => {
    const { flow } = await decoded(record(), {}, { symbols: [name] });
    expect(flow).toEqual(["__pfx_work→__work", "__work→__work+3", "__work+3→main+5"]);
  });

  test("a name that no binary has gets the nearest names", async () => {
    const { path, symfs } = record();
    const { data, scan, images } = await scanInput(path, { symfs });
    const { machine, close } = openMachine(scan, images);
    expect(symbolNotices(["mian", "__work", "zebra"], machine.files)).toEqual([
      "no symbol is named 'mian'; the nearest name is main",
      "no symbol is named 'zebra'",
    ]);
    close();
    data.close();
  });
});
