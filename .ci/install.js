// Lets the npm scripts work on a fresh clone.

import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/esbuild")) {
  execSync("npm ci --include=dev --no-audit --no-fund", { stdio: ["ignore", "ignore", "inherit"] });
}
