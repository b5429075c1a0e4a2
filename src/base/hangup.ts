import { isatty } from "node:tty";

/**
 * Whether SIGHUP should be ignored. `nohup` asks for that in a way that Node undoes as it starts, but it also takes the
 * terminal away from all three standard streams. Ask early: a terminal that has hung up no longer counts as one.
 */
export function outlivesTerminal(): boolean {
  return ![0, 1, 2].some((fd) => isatty(fd));
}
