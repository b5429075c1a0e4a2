import { execFileSync } from "node:child_process";

/** The command is tested as it is shipped, so every run of the tests builds it first. */
export function setup() {
  execFileSync(process.execPath, [".ci/build.js"], { stdio: "inherit" });
}
