import { runCommand } from "../cli/main.js";

// The launcher's name tells, since node:worker_threads is slow to load.
void (import.meta.filename.endsWith("worker.cjs") ? import("../session/worker.js") : runCommand());
