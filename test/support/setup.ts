// Runs before each test file.

import fc from "fast-check";
import { temporaryFolder } from "./temporary-folder.js";

// A fixed seed keeps CI repeatable. Set SEED to explore other inputs.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });

// itrace, perf, npm and parallel all keep caches or settings in the user's home. Each test file gets an empty one.
process.env.HOME = temporaryFolder();
for (const name of Object.keys(process.env)) if (/^(XDG_|npm_config_|PERF_)/i.test(name)) delete process.env[name];
Object.assign(process.env, { PERF_CONFIG_NOSYSTEM: "1", DEBUGINFOD_URLS: "", npm_config_update_notifier: "false" });
