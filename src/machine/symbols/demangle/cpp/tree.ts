/** A part of a C++ name or type. A string is text that stands as it is. */
export type Part = string | Compound;

export type Compound =
  | { readonly kind: "text"; readonly parts: readonly Part[] }
  | { readonly kind: "member"; readonly owner: Part; readonly name: Part }
  | { readonly kind: "instance"; readonly template: Part; readonly args: readonly Part[] }
  | { readonly kind: "pack"; readonly args: readonly Part[] }
  | { readonly kind: "expansion"; readonly pattern: Part }
  | { readonly kind: "parameter"; readonly index: number }
  /** `mark` is `*`, `&`, `&&`, or qualifiers with a space before each. */
  | { readonly kind: "marked"; readonly type: Part; readonly mark: string }
  | { readonly kind: "member pointer"; readonly owner: Part; readonly type: Part }
  | { readonly kind: "array"; readonly element: Part; readonly length: string }
  | { readonly kind: "lambda"; readonly parameters: readonly Part[]; readonly number: number }
  | FunctionPart;

/** A function if it has a name, else the type of one. */
export interface FunctionPart {
  readonly kind: "function";
  readonly name: Part | undefined;
  readonly result: Part | undefined;
  readonly parameters: readonly Part[];
  readonly qualifiers: string;
}

export function text(...parts: Part[]): Part {
  return { kind: "text", parts };
}

/** The template arguments that the parameters in a function's signature stand for. */
export function argumentsOf(name: Part): readonly Part[] | undefined {
  if (typeof name === "string") return undefined;
  return name.kind === "instance" ? name.args : name.kind === "member" ? argumentsOf(name.name) : undefined;
}

/** Thrown at a name that is malformed, too large, or outside the common grammar. */
export const UNCOMMON = new Error("an uncommon C++ name");
