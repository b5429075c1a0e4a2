import { execSync } from "node:child_process";

/** Workers run only from the built package, and the command is tested as it is shipped. */
export function setup() {
  execSync("npm run --silent bundle", { stdio: "inherit" });
}
