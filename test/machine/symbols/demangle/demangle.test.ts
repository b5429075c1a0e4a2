import fc from "fast-check";
import { expect, test } from "vitest";
import { commonCppName, demangle } from "../../../../src/machine/symbols/demangle/demangle.js";
import { lacks } from "../../../support/tools.js";
import { toolchain } from "../../elf/toolchain.js";

const tools = toolchain();

test.each([
  ["main", "main"],
  ["_Zxx", "_Zxx"],
  ["_ZN1a3fooEi.isra.0.cold", "a::foo"],
  ["_Z3foov@@LIB_1", "foo@@LIB_1"],
  ["_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"],
  ["_ZN12_GLOBAL__N_11fEPFviE", "(anonymous namespace)::f"],
  ["_ZltRK1AS1_", "operator<"],
  ["_ZNKR1A1fEv", "A::f"],
  ["_ZZ1fvE1x", "f()::x"],
  ["_Z1fILi3ELb1ELm4EEvv", "f<3, true, 4ul>"],
  ["_Z1fIiJEEvv", "f<int>"],
  ["_ZNKSi6gcountEv", "std::istream::gcount"],
  ["_ZNSoD1Ev", "std::basic_ostream<char, std::char_traits<char> >::~basic_ostream"],
  ["_ZNSiC1Ev", "std::basic_istream<char, std::char_traits<char> >::basic_istream"],
  ["_ZNSd4swapERSd", "std::iostream::swap"],
  ["_Z4textB5cxx11d", "text[abi:cxx11]"],
  ["_Z1fIXadL_ZN1A1gEPvEEEvv", "f<&A::g>"],
  ["_ZZ1fIJEEvDpOT_ENKUlvE_clEv", "f<>()::{lambda()#1}::operator()"],
  ["_Z1gIA2_PA3_iEvv", "g<int (* [2]) [3]>"],
  ["_Z1gIPA2_PA3_iEvv", "g<int (* (*) [2]) [3]>"],
  ["_Z1gIFPFivEvEEvv", "g<int (*())()>"],
  ["_ZZ1fIFviEEvRKT_E1x", "f<void (int)>(void ( const&)(int))::x"],
  ["_ZN1ACI1SoEi", "A::basic_ostream"],
  ["_ZTV1A", "vtable for A"],
  ["_ZThn8_N1A1fEv", "non-virtual thunk to A::f()"],
  ["_ZTv0_n24_N1AD1Ev", "virtual thunk to A::~A()"],
  ["_ZTch0_h8_N1A1fEv", "covariant return thunk to A::f()"],
  ["_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"],
  ["_ZN4core3fmt5write17h0123456789abcdefE.181", "core::fmt::write"],
  ["_RNvCs1234_7mycrate3foo.139", "mycrate::foo"],
  ["_RINvCs1234_7mycrate3fooFlEuEB2_", "mycrate::foo::<fn(i32)>"],
])("%s is %s", (mangled, name) => {
  expect(demangle(mangled)).toBe(name);
});

test("a name that expands exponentially stays mangled, and does no harm to the next", () => {
  const doublings = [..."0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"].map((id) => `S_IS${id}_S${id}_E`);
  const bomb = `_ZZ1f1AIiiE${doublings.join("")}E1x`;
  expect(demangle(`_ZZ1f1AIiiE${doublings[0]}E1x`)).toBe("f(A<int, int>, A<A<int, int>, A<int, int> >)::x");
  expect(demangle(bomb)).toBe(bomb);
  expect(demangle("_ZN4core3fmt5write17h0123456789abcdefE")).toBe("core::fmt::write");
});

test.each([
  ["_Z1fIXplLi1ELi2EEEvv", "f<(1)+(2)>"],
  ["_ZThn8_N1AIXplLi1ELi2EEE1fEv", "non-virtual thunk to A<(1)+(2)>::f()"],
  ["_ZNSoC1IXplLm1ELi2EEEEv.cold", "std::basic_ostream<char, std::char_traits<char> >::basic_ostream<(1ul)+(2)>"],
])("%s is left to the package, and is %s", (mangled, name) => {
  expect(commonCppName(mangled)).toBeUndefined();
  expect(demangle(mangled)).toBe(name);
});

test("so does one that repeats a long identifier", () => {
  const doublings = [..."0123456789A"].map((id) => `S_IS${id}_S${id}_E`);
  const bomb = `_Z1fI800${"a".repeat(800)}${doublings.join("")}Evv`;
  expect(demangle(bomb).length).toBe(bomb.length);
});

test("any letters give a name or none, and never an error", () => {
  const codes = "N E I J Z L S_ S0_ St Ss T_ T0_ Dp P R O K F M A3_ Ul Ut _ C1 D0 CI2 cv 1a 11constructor v i 0 B1x";
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...codes.split(" ")), { maxLength: 30, size: "max" }), (parts) => {
      expect(commonCppName(`_Z${parts.join("")}`) ?? "").not.toMatch(/undefined|native code|object/);
    }),
    { numRuns: 5000 },
  );
  expect(commonCppName(`_Z1fI${"P".repeat(1000)}iEv`)).toBeUndefined();
});

const PROGRAM = `
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>
struct A { int f(int) const; int x; void g() && noexcept; struct { void h() {} } unnamed; };
enum class Sign { minus = -1 };
int global;
template <class... T> void use(T&&...) {}
template <auto V> void value() {}
template <class T> auto outer(T t) {
  struct Local { static void s(T, const T*) {} };
  Local::s(t, &t);
  return [t](auto&& x) { use(x, t); };
}
int main() {
  std::map<std::string, std::vector<int>> map;
  map["a"].push_back(1);
  std::function<int(int)> f = [](int x) { return x; };
  std::visit([](auto& x) { use(x); }, *std::make_unique<std::variant<int, std::string>>());
  int grid[3][4];
  const volatile int* const pointers[2] = {};
  void (*functions[2])(int) = {};
  use(grid, pointers, functions, "abc", &A::f, &A::x, &A::g, nullptr, f);
  A().unnamed.h();
  value<'a'>(), value<Sign::minus>(), value<&A::f>(), value<&global>(), value<-3l>(), value<nullptr>(), value<&A::x>();
  outer(outer('c'))(1);
}`;

test.skipIf(lacks("g++", "c++filt"))("common names are those of c++filt, and nearly all names are common", () => {
  tools.write("a.cc", PROGRAM);
  tools.run("g++ -std=c++17 -w -c a.cc");
  tools.run("(nm a.o; nm -D $(g++ -print-file-name=libstdc++.so)) | grep -o ' [TWtw] _Z[^@]*' | cut -c4- > names");
  const names = tools.run("cat names").trim().split("\n");
  const expected = tools.run("c++filt --no-params --no-verbose < names").split("\n");
  const pairs = names.map((name, i) => [commonCppName(name), expected[i]]).filter(([ours]) => ours !== undefined);
  expect(pairs.filter(([ours, theirs]) => ours !== theirs)).toEqual([]);
  expect(pairs.length).toBeGreaterThan(Math.max(3000, 0.995 * names.length));
});
