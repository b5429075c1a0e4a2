import { itrace } from "./itrace.js";

/** Every command, from `path` down, with its `--help`. */
export function commandsUnder(path: string[] = []): { name: string; help: string }[] {
  const { stdout: help } = itrace([...path, "--help"]);
  const list = /^Commands:\n(.*?)(\n\n|$(?!\n))/ms.exec(help)?.[1] ?? "";
  const names = Array.from(list.matchAll(/^ {2}(?!help)(\w+)/gm), ([, name]) => name);
  return [{ name: ["itrace", ...path].join(" "), help }, ...names.flatMap((name) => commandsUnder([...path, name]))];
}

/** The flags in a command's help, as they are written there: `-o, --output <file>`. */
export const flagsIn = (help: string) => Array.from(help.matchAll(/^ {2}(-.*?)( {2}|$)/gm), ([, flag]) => flag);
