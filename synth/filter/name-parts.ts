// What compilers and linkers add to the name that a function has in its source.

/** The suffixes of a whole function that has been specialized or made private, as in `copy.isra.0`. */
const CLONE = "constprop|isra|lto_priv|llvm|__uniq";
/** Go's, for a function that is written in assembly. */
const GO_ABI = "abi0";
/** Those of code that has been split off: the rest of a function whose start was inlined, and what seldom runs. */
const REMAINDER = "part";
const COLD = "cold";

const CLONE_SUFFIXES = new RegExp(`(\\.(${CLONE})\\.\\d+)+$`);
const AFTER_PLAIN_NAME = new RegExp(`\\.(${CLONE}|${GO_ABI})\\b.*`);
const COLD_SUFFIX = new RegExp(`\\.${COLD}(\\.\\d+)?$`);
const BUILD_SUFFIXES = new RegExp(
  `(\\.(${CLONE}|${REMAINDER}|${COLD})(\\.\\d+)?| \\[clone [^\\]]*\\]|::h[0-9a-f]{16}|@plt)+$`,
);

/** A clone does all that its function does, so it answers to this name. */
export function withoutCloneSuffixes(name: string): string {
  return name.replace(CLONE_SUFFIXES, "");
}

/** The name by which a runtime's rules know a function: `runtime.gogo` for `runtime.gogo.abi0`. */
export function plainName(name: string): string {
  return name.replace(AFTER_PLAIN_NAME, "");
}

/** For a `.cold` part, the name of its function. Any other name stays as it is. */
export function withoutColdSuffix(name: string): string {
  return name.replace(COLD_SUFFIX, "");
}

/** Without all that may change from one build to the next. */
export function withoutSuffixes(name: string): string {
  return name.replace(BUILD_SUFFIXES, "") || name;
}

/** Whether a function is the rest of one whose start was inlined, so that a call of it is no further call. */
export function isRemainder(name: string): boolean {
  return name.includes(`.${REMAINDER}.`);
}

/** Brackets that do not pair, as in `operator<`, leave a name as it is. */
export function withoutTemplateArguments(name: string): string {
  let bare = "";
  let depth = 0;
  for (const part of name.split(/((?:::)?<|>)/)) {
    if (part.endsWith("<")) depth++;
    else if (part === ">") depth--;
    else if (depth === 0) bare += part;
  }
  return depth === 0 ? bare : name;
}
