// Lets `npm start` and `npm test` work on a fresh clone. Installing builds too.

import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

const quietly = { stdio: ["ignore", "ignore", "inherit"] };
if (!existsSync("node_modules/esbuild")) execSync("npm ci --include=dev --no-audit --no-fund", quietly);
if (!existsSync("dist/program/program.js.cache")) execSync("npm run build", quietly);
