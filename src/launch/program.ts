import { isMainThread } from "node:worker_threads";

void (isMainThread ? import("../cli/main.js") : import("../session/worker.js"));
