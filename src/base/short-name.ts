/** A list of template arguments, from its opening bracket to after its closing one. */
interface Arguments {
  readonly start: number;
  readonly end: number;
  /** How many brackets are around it. */
  readonly depth: number;
}

const MAX_LENGTH = 72;
const ELLIPSIS = "...";
/** Brackets, and the words whose brackets are none. */
const TOKEN = /\boperator ?(<=>|<<=?|>>=?|[<>]=?|->\*?|\(\)|\[\])|->|[<>()[\]]/g;
const OPENER_OF: Readonly<Record<string, string>> = { ">": "<", ")": "(", "]": "[" };

/**
 * A function's name for people to read. A long one loses the arguments of its templates or generics, the innermost and
 * longest first, until it fits or has none left: `std::vector<...>::push_back`.
 */
export function shortName(name: string): string {
  if (name.length <= MAX_LENGTH) return name;
  const lists = argumentListsOf(name).sort((a, b) => b.depth - a.depth || b.end - b.start - (a.end - a.start));
  /** By where they start. */
  const dropped = new Map<number, Arguments>();
  for (const list of lists) {
    dropped.set(list.start, list);
    if (without(name, dropped, MAX_LENGTH).length <= MAX_LENGTH) break;
  }
  return without(name, dropped, Number.POSITIVE_INFINITY);
}

function argumentListsOf(name: string): Arguments[] {
  const lists: Arguments[] = [];
  const open: number[] = [];
  for (const { 0: token, index } of name.matchAll(TOKEN)) {
    if (token === "<" || token === "(" || token === "[") open.push(index);
    const opener = OPENER_OF[token];
    if (opener === undefined) continue;
    // Within parentheses a lone < or > is a comparison.
    if (token !== ">") while (name[open.at(-1) ?? -1] === "<") open.pop();
    const start = open.at(-1);
    if (start === undefined || name[start] !== opener) continue;
    open.pop();
    if (token !== ")" && index - start > ELLIPSIS.length + 1 && (open.length > 0 || followsName(name, start)))
      lists.push({ start, end: index + 1, depth: open.length });
  }
  return lists;
}

/** Others say what the function belongs to, as Rust's `<T as Trait>::method` does, or are a tag, such as `[abi:cxx11]`. */
function followsName(name: string, start: number): boolean {
  if (name.startsWith("[abi:", start) || name.startsWith(" [", start - 1)) return false;
  return start > 0 && !name.startsWith("::<impl ", start - 2);
}

/** It stops once the text is longer than `limit`. */
function without(name: string, dropped: ReadonlyMap<number, Arguments>, limit: number): string {
  let text = "";
  for (let at = 0; at < name.length && text.length <= limit; ) {
    const list = dropped.get(at);
    text += list ? name[at] + ELLIPSIS + name[list.end - 1] : name[at];
    at = list ? list.end : at + 1;
  }
  return text;
}
