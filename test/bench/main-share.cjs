// Preloaded into the command: says on exit what share of the process's CPU time its main thread took.

const { readFileSync, writeSync } = require("node:fs");

process.on("exit", () => {
  const mainNanoseconds = Number(readFileSync(`/proc/self/task/${process.pid}/schedstat`, "utf8").split(" ")[0]);
  const { user, system } = process.cpuUsage();
  writeSync(2, `main share ${mainNanoseconds / 1000 / (user + system)}\n`);
});
