const STAR = Symbol("*");
/** Any run of characters, or a test of one character. */
type Step = typeof STAR | ((code: number) => boolean);

const STEP = /\*+|\[(!?)(\][^\]]*|[^\]]+)\]|\\.|./gs;

/** Compiles the kernel's globs: `*`, `?`, `[a-z]`, `[!a-z]`, and `\` before a character that stands for itself. */
export function compileGlob(pattern: string): (text: string) => boolean {
  const [, leading, literal, trailing] = /^(\*?)([^*?[\\]*)(\*?)$/.exec(pattern) ?? [];
  if (literal === undefined) {
    const steps = Array.from(pattern.matchAll(STEP), parseStep);
    return (text) => matches(steps, text);
  }
  if (leading) return trailing ? (text) => text.includes(literal) : (text) => text.endsWith(literal);
  return trailing ? (text) => text.startsWith(literal) : (text) => text === literal;
}

function parseStep([token, negated, members]: RegExpMatchArray): Step {
  if (token.startsWith("*")) return STAR;
  if (token === "?") return () => true;
  if (members === undefined) {
    const wanted = token.charCodeAt(token.length - 1);
    return (code) => code === wanted;
  }
  const ranges = Array.from(members.matchAll(/(.)(?:-(.))?/gs), ([, low, high = low]) => ({
    low: low.charCodeAt(0),
    high: high.charCodeAt(0),
  }));
  return (code) => ranges.some(({ low, high }) => code >= low && code <= high) !== (negated === "!");
}

/** Only the latest star ever needs to take more, so the time is at most the product of the two lengths. */
function matches(steps: readonly Step[], text: string): boolean {
  let next = 0;
  let afterStar = -1;
  let starEnd = 0;
  for (let position = 0; position < text.length; ) {
    const step = next < steps.length ? steps[next] : undefined;
    if (step === STAR) {
      afterStar = ++next;
      starEnd = position;
    } else if (step?.(text.charCodeAt(position))) {
      next++;
      position++;
    } else if (afterStar >= 0) {
      next = afterStar;
      position = ++starEnd;
    } else {
      return false;
    }
  }
  return next === steps.length || (next === steps.length - 1 && steps[next] === STAR);
}
