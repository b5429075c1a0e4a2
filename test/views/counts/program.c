// The tests find lines by the words in their comments.
volatile unsigned sink;
volatile int rounds = 1000;

__attribute__((noinline)) unsigned rare(unsigned x) {
  return x * 7 + sink; // rare
}

__attribute__((noinline)) unsigned unused(unsigned x) {
  return x > 9 ? rare(x) + 1 : sink; // unused
}

static inline __attribute__((always_inline)) void mix(unsigned x) {
  sink = sink * 31 + x; // mixed
}

int main(int argc, char **argv) {
  for (int i = 0; i < rounds; i++) {
    mix(i); // mixing
    if (i % 10 == 0) // choice
      sink = rare(i); // tenth
  }
  if (argc > 5)
    sink = unused(argc); // never
  return 0;
}
