// A handler runs only between two stretches of synchronous work, while a signal that has none ends the process at once.
// So signals are handled only from when there is an unfinished file to remove.

import { constants } from "node:os";
import { hasUnfinished, watchUnfinished } from "../base/files/unfinished.js";
import { outlivesTerminal } from "../base/hangup.js";

export function handleSignals(): void {
  const signals: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGQUIT"];
  if (outlivesTerminal()) process.on("SIGHUP", () => {});
  else signals.push("SIGHUP");

  let isFirst = true;
  const onSignal = (signal: NodeJS.Signals): void => {
    // A live trace takes the first signal for its own end. And once the output has its name, the run has succeeded.
    const isSpared = isFirst && (process.listenerCount(signal) > 1 || !hasUnfinished());
    isFirst = false;
    if (!isSpared) dieOf(signal);
  };
  watchUnfinished(() => {
    for (const signal of signals) process.off(signal, onSignal).on(signal, onSignal);
    // Left to itself, Node gives up the handlers and then takes its time to free memory.
    process.once("beforeExit", () => process.exit());
  });
}

/** Tidies up as at any exit. A shell goes on with its script unless the signal itself then ends the process. */
function dieOf(signal: NodeJS.Signals): never {
  process.removeAllListeners(signal);
  process.on("exit", () => process.kill(process.pid, signal));
  process.exit(128 + constants.signals[signal]);
}
