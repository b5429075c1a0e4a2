// Starts a worker when itrace runs from source. In dist/, the bundle of worker.ts has this name.

void import("tsx/esm/api").then(({ register }) => {
  register();
  return import("./worker.ts");
});
