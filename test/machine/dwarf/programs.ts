import { debugInfoOf } from "../../../src/machine/dwarf/open.js";
import { toolchain } from "../elf/toolchain.js";

const HEADER = `extern volatile int sink;
inline int square(int x) {
  return x * sink * x;
}
template <class T> struct Sum {
  T total;
  void add(T x) { total += square(x); sink = total; }
  __attribute__((noinline)) T shared(T x) { add(x); return total; }
};
`;
const MAIN = `#include "lib/sum.h"
volatile int sink;
int other(int);
__attribute__((cold)) void fail();
int unused(int n) {
  Sum<int> sum{};
  _Pragma("GCC unroll 400") for (int i = 0; i < 400; i++) sum.add(n + i);
  return sum.total;
}
int main(int count, char**) {
  Sum<int> sum{};
  auto twice = [&](int x) { sum.add(x); sum.add(x + 1); };
  auto apart = [&](int x) __attribute__((noinline)) { return square(x); };
  for (int i = 0; i < count; i++) twice(i);
  if (sink == 7) { fail(); twice(9); fail(); }
  return sum.shared(other(apart(count)));
}
`;
const OTHER = `#include "lib/sum.h"
void fail() { sink = 0; }
int other(int n) { Sum<int> sum{n}; return sum.shared(square(n)); }
`;

/**
 * A folder with a C++ program of two units. It has functions inlined three deep, a cold part, a function that both
 * units compile, one that is defined inside another, and a large one that a linker may discard.
 */
export function programs() {
  const tools = toolchain();
  tools.write("lib/sum.h", HEADER);
  tools.write("main.cpp", MAIN);
  tools.write("other.cpp", OTHER);
  /** A file's debug information, and the problems that it has reported so far. */
  const open = (name: string) => {
    const store = tools.store();
    const problems = [];
    store.onProblem = (problem) => problems.push(problem);
    const image = store.open({ path: tools.path(name) });
    return { image, info: debugInfoOf(image), problems, store };
  };
  return { ...tools, open };
}

/** Every `step`th offset of a program's code. */
export function codeOffsets({ binary }, step = 1): number[] {
  return binary.elf.sections
    .filter(({ isExecutable }) => isExecutable)
    .flatMap(({ offset, size }) => Array.from({ length: Math.ceil(size / step) }, (_, index) => offset + index * step));
}
