import { parseName } from "./cpp/parser.js";
import { printName } from "./cpp/printer.js";
import { UNCOMMON } from "./cpp/tree.js";
import { LITERAL_SUFFIXES, spelledOut } from "./cpp/words.js";
import { demangleSignature } from "./demangler-wasm.js";

/** perf leaves longer names mangled too. */
const MAX_MANGLED_LENGTH = 1024;
/** Of the v0 scheme, or the legacy one with its hash. What follows it is a suffix that LLVM added. */
const RUST_NAME = /^(_R[^.]*|.*17h[0-9a-f]{16}E(?=\.|$))/;

/** Special names, from the demangler's notation to that of the GNU tools. */
const SPECIAL_NAMES: readonly [RegExp, string][] = [
  [/^\{vtable\((.*)\)\}$/, "vtable for $1"],
  [/^\{vtt\((.*)\)\}$/, "VTT for $1"],
  [/^\{virtual override thunk\((?:\{[^}]*\}, ){2}(?!\{)(.*)\)\}$/, "covariant return thunk to $1"],
  [/^\{virtual override thunk\(\{offset[^}]*\}, (.*)\)\}$/, "non-virtual thunk to $1"],
  [/^\{virtual override thunk\(\{virtual offset[^}]*\}, (.*)\)\}$/, "virtual thunk to $1"],
];

const CAST_LITERAL = /\((unsigned int|(?:unsigned )?long(?: long)?)\)(-?\d+)/g;

/** A constructor or destructor bears the name of the template that the abbreviation of its class stands for. */
const ABBREVIATED_STRUCTOR = /std::(string|istream|ostream|iostream)::(~?)\1\b/g;

/** `caml`, and then the name of a module. */
const OCAML = /^caml[A-Z]/;

/** A C++, Rust or OCaml name as perf prints it: without parameters, clone suffix or hash. Others stay as they are. */
export function demangle(name: string): string {
  if (OCAML.test(name)) return ocamlName(name);
  if (!(name.startsWith("_Z") || name.startsWith("_R")) || name.length > MAX_MANGLED_LENGTH) return name;
  const end = name.includes("@") ? name.indexOf("@") : name.length;
  const mangled = name.slice(0, end);
  const rust = RUST_NAME.exec(mangled)?.[0];
  const shown = rust ? demangleSignature(rust) : (commonCppName(mangled) ?? anyCppName(mangled));
  return shown === undefined ? name : shown + name.slice(end);
}

/** The package knows more of the grammar, but it formats some names its own way. */
export function commonCppName(mangled: string): string | undefined {
  try {
    return printName(parseName(mangled));
  } catch (error) {
    if (error !== UNCOMMON) throw error;
    return undefined;
  }
}

/** `camlList__$40_12` is `List.@_12`. */
function ocamlName(mangled: string): string {
  return mangled
    .slice("caml".length)
    .replace(/__|\$([0-9a-f]{2})/gi, (_, code?: string) =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : ".",
    );
}

function anyCppName(mangled: string): string | undefined {
  const signature = demangleSignature(mangled);
  return signature && inGnuWords(mangled, signature.replace(/( \[clone [^\]]*\])+$/, ""));
}

function inGnuWords(mangled: string, signature: string): string {
  // Thunks, guard variables and the like keep the parameters of the function that they speak of.
  const name = /^_Z[TG]/.test(mangled)
    ? SPECIAL_NAMES.reduce((text, [pattern, wording]) => text.replace(pattern, wording), signature)
    : withoutParameters(signature);
  // The demangler spells out this one abbreviation, and leaves a comma before an empty parameter pack.
  return (/^_ZNK?Si/.test(mangled) ? name.replace(spelledOut("istream"), "std::istream") : name)
    .replaceAll(", >", ">")
    .replace(CAST_LITERAL, (_, type: string, value: string) => value + LITERAL_SUFFIXES[type])
    .replace(ABBREVIATED_STRUCTOR, (_, kind: string, tilde: string) => `${spelledOut(kind)}::${tilde}basic_${kind}`);
}

function withoutParameters(signature: string): string {
  const close = signature.search(/\)( const| volatile| restrict| &&?)*$/);
  let depth = 0;
  for (let at = close; at > 0; at--) {
    if (signature[at] === ")") depth++;
    else if (signature[at] === "(" && --depth === 0) return signature.slice(0, at);
  }
  return signature;
}
