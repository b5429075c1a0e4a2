// The build runs itrace on a recording of this, and keeps the code that V8 compiled meanwhile. So it has a little of all
// that real programs have: a PLT, aliases, a label without a size, C++ names, and instructions of the rarer kinds.

namespace shapes {

template <class T, int Size> struct Box {
  Box() : value(Size) {}
  ~Box() {}
  T operator()(const T& other) const { return value + other; }
  T value;
};

template <class... Parts> int count(Parts&&...) { return sizeof...(Parts); }

}  // namespace shapes

extern "C" {

// Like _init, it runs over the PLT for lack of a size.
asm(".pushsection .init, \"ax\"; .globl init; .type init, @function; init: ret; .popsection");

long leave(long number) {
  asm volatile("syscall" : "+a"(number) : "D"(0) : "rcx", "r11", "memory");
  return number;
}

int measure(int value) {
  asm volatile("rdtscp; enter $0, $0; leave; .byte 0x66, 0x0f, 0x38, 0x00, 0xc0" ::: "rax", "rcx", "rdx", "xmm0");
  return value + 1;
}

int __measure(int) __attribute__((alias("measure")));
int measure_weakly(int) __attribute__((weak, alias("measure")));
long __leave(long) __attribute__((alias("leave")));

void start() {
  constexpr long GETPID = 39, EXIT = 60;
  for (int round = 0; round < 12; round++) {
    shapes::Box<long, 3> box;
    shapes::count(box, "text", [](int) {}, box(measure(round)));
    if (round % 3 == 0) leave(GETPID);
  }
  leave(EXIT);
}
}
