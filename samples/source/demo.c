/* A toy server that answers requests through a table of handlers. Now and then its cache must be rebuilt, slowly. */

#define REQUESTS 24
#define CACHE_SIZE 64

static unsigned cache[CACHE_SIZE];
static unsigned cache_uses;

static unsigned hash(unsigned value) {
  value *= 2654435761u;
  return value ^ (value >> 15);
}

static void rebuild_cache(void) {
  for (unsigned slot = 0; slot < CACHE_SIZE; slot++) cache[slot] = hash(cache[slot] + slot);
}

static unsigned lookup(unsigned key) {
  if (++cache_uses % 4 == 0) rebuild_cache();
  return cache[hash(key) % CACHE_SIZE];
}

static unsigned fibonacci(unsigned n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static unsigned count_bits(unsigned value) {
  unsigned count = 0;
  for (; value; value >>= 1) count += value & 1;
  return count;
}

static unsigned (*const handlers[])(unsigned) = {lookup, fibonacci, count_bits};

static long system_call(long number, long first, const void *second, long third) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
  return number;
}

static void send_reply(unsigned answer) {
  char letter = 'a' + answer % 26;
  system_call(1 /* write */, 1, &letter, 1);
}

static void handle_request(unsigned request) {
  send_reply(handlers[request % 3](2 + request % 5));
}

int main(void) {
  for (unsigned request = 0; request < REQUESTS; request++) handle_request(request);
  return 0;
}

void _start(void) {
  system_call(60 /* exit */, main(), 0, 0);
}
