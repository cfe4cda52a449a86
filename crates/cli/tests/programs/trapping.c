/* trapping EVENT MANNER: raises SIGTRAP or SIGSYS, having dealt with that signal in some manner. */
#define _GNU_SOURCE
#include <assert.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filter.h"

#ifdef __x86_64__
#define BREAKPOINT "int3"
#else
#define BREAKPOINT "brk 0"
#endif

void breakpoint(void) { __asm__ volatile(BREAKPOINT); }
void last_breakpoint(void) { __asm__ volatile(BREAKPOINT); __builtin_unreachable(); }
void forbidden_call(void) { filter(SYS_getppid, SECCOMP_RET_TRAP); getppid(); }

static void resume(int number, siginfo_t *info, void *context) {
    assert(context && info->si_signo == number && write(1, "handled\n", 8) == 8);
#ifdef __aarch64__
    if (number == SIGTRAP) ((ucontext_t *)context)->uc_mcontext.pc += 4;
#endif
}

static void reraise(int number) { signal(number, SIG_DFL); raise(number); }
static int is(const char *a, const char *b) { return strcmp(a, b) == 0; }

int main(int count, char **words) {
    assert(count == 3);
    const char *event = words[1], *manner = words[2];
    int number = strstr(event, "breakpoint") ? SIGTRAP : SIGSYS;
    struct sigaction resuming = {.sa_sigaction = resume, .sa_flags = SA_SIGINFO};

    if (is(manner, "ignore")) return signal(number, SIG_IGN), raise(number);
    if (is(manner, "reraise")) signal(number, reraise);
    if (strstr(manner, "resume")) sigaction(number, &resuming, NULL);
    if (strstr(manner, "strict")) {
        filter(SYS_gettid, SECCOMP_RET_TRAP);
        filter(SYS_openat, SECCOMP_RET_TRAP);
    }
    if (is(manner, "kill")) filter(SYS_getppid, SECCOMP_RET_KILL);

    if (is(event, "breakpoint")) breakpoint();
    if (is(event, "last_breakpoint")) last_breakpoint();
    if (is(event, "forbidden_call")) forbidden_call();
    return 0;
}
