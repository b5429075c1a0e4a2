// What the codes of the Itanium C++ ABI stand for, in the spelling of the GNU tools.

type Words = Readonly<Record<string, string | undefined>>;

// biome-ignore format: a table
export const BUILT_IN_TYPES: Words = {
  v: "void", w: "wchar_t", b: "bool", c: "char", a: "signed char", h: "unsigned char", s: "short", t: "unsigned short",
  i: "int", j: "unsigned int", l: "long", m: "unsigned long", x: "long long", y: "unsigned long long", n: "__int128",
  o: "unsigned __int128", f: "float", d: "double", e: "long double", g: "__float128", z: "...",
  Du: "char8_t", Ds: "char16_t", Di: "char32_t", Da: "auto", Dc: "decltype(auto)", Dn: "decltype(nullptr)",
};

/** By the type of an integer literal. Those of other types get a cast. */
export const LITERAL_SUFFIXES: Words = {
  int: "",
  "unsigned int": "u",
  long: "l",
  "unsigned long": "ul",
  "long long": "ll",
  "unsigned long long": "ull",
};

// biome-ignore format: a table
export const OPERATORS: Words = {
  nw: " new", na: " new[]", dl: " delete", da: " delete[]", aw: " co_await", ps: "+", ng: "-", ad: "&", de: "*", co: "~",
  pl: "+", mi: "-", ml: "*", dv: "/", rm: "%", an: "&", or: "|", eo: "^", aS: "=", pL: "+=", mI: "-=", mL: "*=", dV: "/=",
  rM: "%=", aN: "&=", oR: "|=", eO: "^=", ls: "<<", rs: ">>", lS: "<<=", rS: ">>=", eq: "==", ne: "!=", lt: "<", gt: ">",
  le: "<=", ge: ">=", ss: "<=>", nt: "!", aa: "&&", oo: "||", pp: "++", mm: "--", cm: ",", pm: "->*", pt: "->", cl: "()",
  ix: "[]",
};

/** After `S`: names in `std`. */
export const ABBREVIATIONS: Words = {
  a: "allocator",
  b: "basic_string",
  s: "string",
  i: "istream",
  o: "ostream",
  d: "iostream",
};

/** A constructor or destructor spells out the template that such an abbreviation stands for. */
export const ABBREVIATED_ARGUMENTS: Words = {
  string: "char, std::char_traits<char>, std::allocator<char>",
  istream: "char, std::char_traits<char>",
  ostream: "char, std::char_traits<char>",
  iostream: "char, std::char_traits<char>",
};

/** For a key of `ABBREVIATED_ARGUMENTS`. */
export function spelledOut(abbreviated: string): string {
  return `std::basic_${abbreviated}<${ABBREVIATED_ARGUMENTS[abbreviated]} >`;
}

export const ABOUT_TYPES: Words = { TV: "vtable for ", TT: "VTT for ", TI: "typeinfo for ", TS: "typeinfo name for " };

export const ABOUT_VARIABLES: Words = {
  GV: "guard variable for ",
  TH: "TLS init function for ",
  TW: "TLS wrapper function for ",
};

/** The whole of the code, with the offsets that a thunk applies. */
export const ABOUT_FUNCTIONS: readonly [RegExp, string][] = [
  [/^Thn?\d+_/, "non-virtual thunk to "],
  [/^Tvn?\d+_n?\d+_/, "virtual thunk to "],
  [/^Tc(hn?\d+_|vn?\d+_n?\d+_){2}/, "covariant return thunk to "],
  [/^GTt/, "transaction clone for "],
];
