// From a compiler's ELF file to the calls. The program really runs, one instruction at a time, with the real unwinder.

import { beforeAll, describe, expect, test } from "vitest";
import { imageOf, LINKER_FLAGS, stepsOf } from "../../../samples/source/stepping.js";
import { recordProcesses } from "../../../src/testing/model/machine.js";
import { toolchain } from "../../machine/elf/toolchain.js";
import { all, using } from "../../support/itrace.js";
import { lacks } from "../../support/tools.js";

// The catcher is neither the innermost nor the outermost call of its function, so only the landing pad tells which.
const SOURCE = `
#include <string.h>
extern "C" {
  void cleaned() {}
  void caught() {}
  struct Guard { ~Guard() { cleaned(); } };
  void descend(int left) {
    if (left == 0) throw 7;
    if (left == 2) { Guard guard; descend(1); }
    else if (left == 3) try { descend(2); } catch (int) { caught(); }
    else descend(left - 1);
  }
  void __wrap___register_frame_info() {}
  void __wrap___deregister_frame_info() {}
  int measure(const char *text) { return strlen(text); }
}
int main(int, char **argv) { descend(4); return measure(argv[0]) == 0; }`;

/** Has the unwinder use the linker's sorted table of frames. Sorting them itself would take millions of steps. */
const SORTED_FRAMES = "-Wl,--eh-frame-hdr,--wrap=__register_frame_info,--wrap=__deregister_frame_info";

const tools = toolchain();
const cannotRun = lacks("g++", "readelf") || process.platform !== "linux" || process.arch !== "x64";

describe.skipIf(cannotRun)("a compiled C++ program", () => {
  let calls;
  const callsOf = (name: string) => calls.filter((call) => call.function.name === name);
  const levelOf = (call) => call.depth - callsOf("main")[0].depth;

  beforeAll(async () => {
    tools.write("program.cc", SOURCE);
    tools.run(`g++ -O0 -static ${LINKER_FLAGS} ${SORTED_FRAMES} -o program program.cc`);
    const image = imageOf(tools.path("program"), "/program");
    const steps = stepsOf(image, tools.path("program"));
    recordProcesses(tools.path("perf.data"), [{ name: "program", image, bits: 64, threads: [steps] }]);
    calls = await using({ path: tools.path("perf.data"), symfs: tools.path(".") }, (opened) => all(opened.calls()));
  });

  test("an exception unwinds the calls up to the one that catches it, and no others", () => {
    const endings = callsOf("descend").map((call) => `${levelOf(call)} ${call.ending}`);
    expect(endings).toEqual(["5 unwound", "4 unwound", "3 unwound", "2 returned", "1 returned"]);
    expect(callsOf("descend").filter(({ unconfirmed }) => unconfirmed)).toEqual([]);
  });

  test("a destructor and a handler run in the frames that they belong to", () => {
    expect([...callsOf("Guard::~Guard"), ...callsOf("caught")].map(levelOf)).toEqual([4, 3]);
  });

  test("a PLT stub is no call", () => {
    // Even a static program calls the C library's choice of strlen through a stub.
    expect(tools.run("objdump -d --disassemble=measure program")).toMatch(/call .*<(\*ABS\*.*@plt|_init\+|\.plt)/);
    const callees = calls.filter(({ caller }) => caller?.name === "measure");
    expect(callees.map((call) => `${call.function.name} ${call.ending}`)).toEqual([
      expect.stringMatching(/^__strlen_\w+ returned$/),
    ]);
  });
});
