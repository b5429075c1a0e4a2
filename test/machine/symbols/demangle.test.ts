import { expect, test } from "vitest";
import { demangle } from "../../../src/machine/symbols/demangle.js";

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
  ["_ZTV1A", "vtable for A"],
  ["_ZThn8_N1A1fEv", "non-virtual thunk to A::f()"],
  ["_ZTv0_n24_N1AD1Ev", "virtual thunk to A::~A()"],
  ["_ZTch0_h8_N1A1fEv", "covariant return thunk to A::f()"],
  ["_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"],
  ["_RINvCs1234_7mycrate3fooFlEuEB2_", "mycrate::foo::<fn(i32)>"],
])("%s is %s", (mangled, name) => {
  expect(demangle(mangled)).toBe(name);
});

test("a name that expands exponentially stays mangled, and does no harm to the next", () => {
  const doublings = [..."0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"].map((id) => `S_IS${id}_S${id}_E`);
  const bomb = `_Z1f1AIiiE${doublings.join("")}`;
  expect(demangle(`_Z1f1AIiiE${doublings.slice(0, 3).join("")}`)).toBe("f");
  expect(demangle(bomb)).toBe(bomb);
  expect(demangle("_Z3foov")).toBe("foo");
});
