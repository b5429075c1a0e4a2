import { demangleSignature } from "./demangler-wasm.js";

/** perf leaves longer names mangled too. */
const MAX_MANGLED_LENGTH = 1024;

/** Special names, from the demangler's notation to that of the GNU tools. */
const SPECIAL_NAMES: readonly [RegExp, string][] = [
  [/^\{vtable\((.*)\)\}$/, "vtable for $1"],
  [/^\{vtt\((.*)\)\}$/, "VTT for $1"],
  [/^\{virtual override thunk\((?:\{[^}]*\}, ){2}(?!\{)(.*)\)\}$/, "covariant return thunk to $1"],
  [/^\{virtual override thunk\(\{offset[^}]*\}, (.*)\)\}$/, "non-virtual thunk to $1"],
  [/^\{virtual override thunk\(\{virtual offset[^}]*\}, (.*)\)\}$/, "virtual thunk to $1"],
];

const LITERAL_SUFFIXES: Readonly<Record<string, string>> = {
  "unsigned int": "u",
  long: "l",
  "unsigned long": "ul",
  "long long": "ll",
  "unsigned long long": "ull",
};
const CAST_LITERAL = /\((unsigned int|(?:unsigned )?long(?: long)?)\)(-?\d+)/g;

const ISTREAM = "std::basic_istream<char, std::char_traits<char> >";

/** A constructor or destructor bears the name of the template that the abbreviation of its class stands for. */
const ABBREVIATED_STRUCTOR = /std::(string|istream|ostream|iostream)::(~?)\1\b/g;

/** A C++ or Rust name as perf prints it: without parameters, clone suffix or hash. Other names stay as they are. */
export function demangle(name: string): string {
  if (!/^_[ZR]/.test(name) || name.length > MAX_MANGLED_LENGTH) return name;
  const [, mangled, version] = /^([^@]*)(.*)$/s.exec(name) ?? [];
  const signature = demangleSignature(mangled);
  if (signature === undefined) return name;
  const isRust = /^_R|17h[0-9a-f]{16}E(\.|$)/.test(mangled);
  return (isRust ? signature : cppName(mangled, signature.replace(/( \[clone [^\]]*\])+$/, ""))) + version;
}

function cppName(mangled: string, signature: string): string {
  // Thunks, guard variables and the like keep the parameters of the function that they speak of.
  const name = /^_Z[TG]/.test(mangled)
    ? SPECIAL_NAMES.reduce((text, [pattern, wording]) => text.replace(pattern, wording), signature)
    : withoutParameters(signature);
  // The demangler spells out this one abbreviation, and leaves a comma before an empty parameter pack.
  return (/^_ZNK?Si/.test(mangled) ? name.replace(ISTREAM, "std::istream") : name)
    .replaceAll(", >", ">")
    .replace(CAST_LITERAL, (_, type: string, value: string) => value + LITERAL_SUFFIXES[type])
    .replace(ABBREVIATED_STRUCTOR, (_, kind: string, tilde: string) => {
      const allocator = kind === "string" ? ", std::allocator<char>" : "";
      return `std::basic_${kind}<char, std::char_traits<char>${allocator} >::${tilde}basic_${kind}`;
    });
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
