import { expect, test } from "vitest";
import { exportCounts, lineProfileOf } from "../../../src/index.js";
import { using } from "../../support/itrace.js";
import { lacks } from "../../support/tools.js";
import { outputOf } from "../call-events.js";
import { recordCompiled } from "../compiled.js";

const SOURCE = `volatile int sum;
static inline __attribute__((always_inline)) void add(int n) {
  sum += n;
}
#define THRICE(n) add(n), add(n + 1), add(n + 2)
int main(void) {
  for (volatile int n = 0; n < 5; n++) THRICE(n);
  return 0;
}
`;

test.skipIf(lacks("gcc"))("copies that a macro inlines at one line and column each count, in every view", async () => {
  await using(recordCompiled("macro", SOURCE, "gcc -g"), async (recording) => {
    const { lines } = await lineProfileOf(recording);
    expect(lines.find(({ srcline }) => srcline === "program.c:3").count).toBe(15);
    expect(`${await outputOf(exportCounts, recording, { format: "lcov" })}`).toContain("\nDA:3,15\n");
  });
});
