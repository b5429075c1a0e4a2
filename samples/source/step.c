/* Runs a program one instruction at a time, without its output, and prints the address of each instruction. */

#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  pid_t child = fork();
  if (child == 0) {
    if (freopen("/dev/null", "w", stdout) && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0) execv(argv[1], argv + 1);
    perror(argv[1]);
    _exit(1);
  }
  int status;
  while (child > 0 && waitpid(child, &status, 0) == child) {
    if (WIFEXITED(status)) return WEXITSTATUS(status);
    struct user_regs_struct registers;
    if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP || ptrace(PTRACE_GETREGS, child, 0, &registers)) break;
    printf("%llu\n", registers.rip);
    if (ptrace(PTRACE_SINGLESTEP, child, 0, 0)) break;
  }
  fprintf(stderr, "cannot step through %s\n", argv[1]);
  return 1;
}
