/* Holds values in 256-bit registers while something else uses the same registers. */
#include "newer.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

typedef struct { long lanes[4]; } Vector;

static Vector from(long seed) { return (Vector){{seed, seed + 1, seed + 2, seed + 3}}; }

static int same(Vector a, Vector b) { return memcmp(&a, &b, sizeof a) == 0; }

/* Makes a system call with a value in ymm7, and checks that it is still there. */
static long call_holding(long seed, long call, long first, long second, long third) {
    Vector before = from(seed), after;
    __asm__ volatile("vmovdqu %[before], %%ymm7; syscall; vmovdqu %%ymm7, %[after]"
                     : [after] "=m"(after), "+a"(call)
                     : [before] "m"(before), "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "xmm7", "memory");
    CHECK(same(before, after));
    return call;
}

/* Long enough to be translated. */
static void add_up(long seed) {
    Vector step = from(seed), sum;
    long count = 2000;
    __asm__ volatile("vpxor %%ymm7, %%ymm7, %%ymm7\n"
                     "1: vpaddq (%[step]), %%ymm7, %%ymm7; vpermq $0x4e, %%ymm7, %%ymm7\n"
                     "vpermq $0x4e, %%ymm7, %%ymm7; dec %[count]; jnz 1b; vmovdqu %%ymm7, %[sum]"
                     : [sum] "=m"(sum), [count] "+r"(count)
                     : [step] "r"(&step)
                     : "xmm7", "cc", "memory");
    for (int i = 0; i < 4; i++) CHECK(sum.lanes[i] == 2000 * (seed + i));
}

static volatile sig_atomic_t handled;

static void overwrite(int number) {
    Vector other = from(-number);
    __asm__ volatile("vmovdqu %0, %%ymm7" : : "m"(other) : "xmm7");
    handled++;
}

static void send_holding(int number) {
    int before = handled;
    call_holding(number, SYS_tgkill, getpid(), syscall(SYS_gettid), number);
    CHECK(handled == before + 1);
}

static void handlers(void) {
    struct sigaction action = {.sa_handler = overwrite}, old;
    int numbers[] = {SIGUSR1, SIGSEGV, SIGILL, SIGABRT, SIGRTMAX - 4};
    for (unsigned i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        CHECK(sigaction(numbers[i], &action, NULL) == 0);
        send_holding(numbers[i]);
        CHECK(sigaction(numbers[i], NULL, &old) == 0);
        CHECK(old.sa_handler == overwrite && !(old.sa_flags & SA_SIGINFO));
    }
    CHECK(signal(SIGUSR2, overwrite) == SIG_DFL);
    send_holding(SIGUSR2);
    CHECK(sysv_signal(SIGUSR2, overwrite) == overwrite);
    send_holding(SIGUSR2);
    CHECK(signal(SIGUSR2, SIG_IGN) == SIG_DFL);
}

static void install_bare(int number, void (*handler)(int)) {
    /* The kernel's form of an action. libc's has the function by which a handler returns. */
    struct { void (*handler)(int); long rest[3]; } action;
    signal(number, SIG_IGN);
    CHECK(syscall(SYS_rt_sigaction, number, NULL, &action, 8) == 0);
    action.handler = handler;
    CHECK(syscall(SYS_rt_sigaction, number, &action, NULL, 8) == 0);
}

/* The first is there before any trap. The others are first met when they are already running. */
static void strays(void) {
    install_bare(SIGUSR1, overwrite);
    send_holding(SIGUSR1);
    install_bare(SIGUSR2, overwrite);
    send_holding(SIGUSR2), send_holding(SIGUSR2);
    add_up(1);
    install_bare(SIGALRM, overwrite);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (long seed = 0; handled < 20; seed++) add_up(seed);
}

/* Translated code lies in no file, so a handler must never find the program there. */
static void interrupt(int number, siginfo_t *info, void *context) {
    Dl_info place;
    CHECK(info->si_signo == number && dladdr((void *)PC(context), &place));
    overwrite(number);
}

static void timer(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = interrupt, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (long seed = 0; handled < 300; seed++) add_up(seed);
}

/* The loop is translated before it has left the open pages. */
enum { PAGE = 4096, PAGES = 12, OPEN = 4 };
extern const char store_site[] __attribute__((visibility("hidden")));

/* The store that faults lies across two pages, and must have written to neither. */
static void open_page(int number, siginfo_t *info, void *context) {
    const long *page = (long *)((long)info->si_addr & -PAGE);
    const unsigned *xmm7 = ((ucontext_t *)context)->uc_mcontext.fpregs->_xmm[7].element;
    CHECK(PC(context) == (long)store_site && page[-1] == 0 && page[-3] != 0);
    CHECK(xmm7[0] == page[-6] + 1);
    CHECK(mprotect((void *)page, PAGE, PROT_READ | PROT_WRITE) == 0);
    overwrite(number);
}

static void faults(void) {
    char *pages = mmap(NULL, PAGES * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Vector step = from(1), *all = (Vector *)(pages + 16), *next = all;
    long total = PAGES * PAGE / sizeof step - 1, count = total;
    CHECK(mprotect(pages, OPEN * PAGE, PROT_READ | PROT_WRITE) == 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, NULL);
    __asm__ volatile("vpxor %%ymm7, %%ymm7, %%ymm7\n"
                     "1: %{disp32%} vpaddq (%[step]), %%ymm7, %%ymm7\n"
                     "store_site: vmovdqu %%ymm7, (%[next]); add $32, %[next]; dec %[count]; jnz 1b"
                     : [next] "+r"(next), [count] "+r"(count)
                     : [step] "r"(&step)
                     : "xmm7", "cc", "memory");
    CHECK(handled == PAGES - OPEN);
    for (long i = 0; i < 4 * total; i++) CHECK(all[i / 4].lanes[i % 4] == (i / 4 + 1) * (i % 4 + 1));
}

/* Each site is too short for a jump, and what follows it is entered by itself too. */
static void short_sites(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = interrupt, .sa_flags = SA_SIGINFO}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (long i = 0; handled < 100 || i < 100000; i++) {
        long sum = i;
        __asm__ volatile("movq %0, %%xmm7; test $1, %0; jz 1f; vpaddq %%xmm7, %%xmm7, %%xmm7\n"
                         "1: add $1, %0; pause; test $2, %0; jz 2f; vzeroupper\n"
                         "2: add $2, %0; pause; movq %%xmm7, %%rcx; add %%rcx, %0"
                         : "+a"(sum) : : "rcx", "xmm7", "cc");
        CHECK(sum == i + 3 + (i << (i & 1)));
    }
}

/* Traps, and translation too, must fit the signal stack that a program gives itself. */
static void small_stack(void) {
    static char stack[64 << 10];
    unsigned unused = 0;
    memset(stack, 1, sizeof stack);
    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    add_up(1);
    while (unused < sizeof stack && stack[unused] == 1) unused++;
    CHECK(sizeof stack - unused < 16 << 10);
}

static void *worker(void *seed) {
    for (long i = 0; i < 10; i++) add_up((long)seed + i), call_holding(i, SYS_sched_yield, 0, 0, 0);
    return NULL;
}

static void threads(void) {
    pthread_t all[4];
    for (long i = 0; i < 4; i++) CHECK(pthread_create(&all[i], NULL, worker, (void *)(100 * i)) == 0);
    for (long i = 0; i < 4; i++) CHECK(pthread_join(all[i], NULL) == 0);
}

static void forks(void) {
    int status;
    add_up(1);
    long child = call_holding(2, SYS_fork, 0, 0, 0);
    if (child == 0) add_up(3), _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **words) {
    CHECK(count == 2);
    if (!strcmp(words[1], "handlers")) handlers();
    else if (!strcmp(words[1], "strays")) strays();
    else if (!strcmp(words[1], "short_sites")) short_sites();
    else if (!strcmp(words[1], "timer")) timer();
    else if (!strcmp(words[1], "faults")) faults();
    else if (!strcmp(words[1], "small_stack")) small_stack();
    else if (!strcmp(words[1], "threads")) threads();
    else if (!strcmp(words[1], "forks")) forks();
    else return 2;
    puts("done");
}
