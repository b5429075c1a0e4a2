import { appendFileSync } from "node:fs";
import { expect, it } from "vitest";
import { printExplanation } from "../../../src/library/views/explain.js";
import { plotOf } from "../../../src/views/explain/page/plot.js";
import { using } from "../../support/itrace.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { lacks, run } from "../../support/tools.js";
import { recordServer, requestsWith } from "./server.js";

const NAME = "</script><b>&amp";

/** Runs in the page. It uses it as a reader would, and leaves what it saw in the title. */
function probe() {
  const one = (selector) => document.querySelector(selector);
  const press = (selector, key) => one(selector).dispatchEvent(new KeyboardEvent("keydown", { key }));
  const slow = () => [
    one("#slow h2").textContent.split("\n")[0],
    ...[...one("#slow .chart").children].map((it) => it.textContent),
  ];
  const seen = {
    first: slow(),
    typical: one("#typical .chart").textContent,
    cause: one("tr:nth-child(2) .cause").textContent,
  };
  press("#plot", "ArrowRight");
  seen.next = slow();
  for (const key of ["ArrowDown", "ArrowDown"]) press("#slow .chart", key);
  seen.detail = one("#slow .detail").textContent;
  one("#plot").dispatchEvent(new MouseEvent("click", { clientX: 0, clientY: 0 }));
  seen.clicked = slow()[0];
  seen.injected = document.querySelectorAll("b").length;
  seen.overflows = document.documentElement.scrollWidth > innerWidth;
  document.title = encodeURIComponent(JSON.stringify(seen));
}

it.skipIf(lacks("chromium"))("the page works by keyboard and in a narrow window, and names stay text", async () => {
  const folder = temporaryFolder();
  const path = `${folder}/report.html`;
  const recorded = recordServer(requestsWith({ 7: { first: 400 }, 33: { rare: true } }), { rareName: NAME });
  await using(recorded, (it) => printExplanation(it, path, { functions: ["serve"] }));
  appendFileSync(path, `<script>(${probe})()</script>`);
  const flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--window-size=400,800"];
  const page = String(run("chromium", [...flags, `--user-data-dir=${folder}/user`, "--dump-dom", `file://${path}`]));
  expect(JSON.parse(decodeURIComponent(/<title>(.*?)<\/title>/.exec(page)[1]))).toEqual({
    first: ["Call #7", "serve"],
    typical: "serve",
    cause: `calls ${NAME}`,
    next: ["Call #33", "serve", NAME],
    detail: `${NAME}: 300 ns`,
    clicked: "Call #7",
    injected: 0,
    overflows: false,
  });
});

it("the plot of a million calls is no larger than that of a few", () => {
  const start = new Float64Array(1e6).map((_, ordinal) => ordinal);
  const plot = plotOf({ ordinals: new Int32Array(start), start, lengthOf: (at) => 1 + (at % 999) }, [], [], new Map());
  expect(plot.cells.reduce((sum, count) => sum + count)).toBe(1e6);
  expect(JSON.stringify(plot).length).toBeLessThan(100_000);
});
