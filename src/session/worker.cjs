// Starts a worker when itrace runs from source. In dist/, the bundle of worker.ts has this name.

require("tsx/esm/api").register();
void import("./worker.ts");
