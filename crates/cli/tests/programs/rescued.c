/* A host that needs rescuing, in the manner that its argument names. */
#include "newer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

static sigset_t all;
static volatile int calls;
static siginfo_t seen;
static long seen_pc, *page;
static sigjmp_buf escape;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {.sa_sigaction = handler, .sa_mask = all, .sa_flags = SA_SIGINFO | flags};
    CHECK(sigaction(number, &action, NULL) == 0);
}

static int is_blocked(int number) {
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    return sigismember(&now, number);
}

static void note(int number, siginfo_t *info, void *context) {
    CHECK(number == info->si_signo && is_blocked(SIGUSR2));
    calls++, seen = *info, seen_pc = PC(context);
    use_newer();
}

static void step_over(int number, siginfo_t *info, void *context) {
    note(number, info, context);
    if (info->si_code > 0) PC(context) += UNKNOWN_LENGTH;
}

static void mend(int number, siginfo_t *info, void *context) {
    note(number, info, context);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

static void leave(int number, siginfo_t *info, void *context) {
    note(number, info, context);
    siglongjmp(escape, 1);
}

static void hot(void) {
    errno = EDOM;
    for (int i = 0; i < 1000; i++) use_newer();
    CHECK(errno == EDOM);
}

static void *work(void *unused) { return hot(), unused; }

static void in_threads(pthread_attr_t *attributes) {
    pthread_t threads[16];
    for (int i = 0; i < 16; i++) CHECK(pthread_create(&threads[i], attributes, work, NULL) == 0);
    for (int i = 0; i < 16; i++) pthread_join(threads[i], NULL);
}

static void blocked_threads(void) {
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    in_threads(NULL);
}

static void blocked_by_attribute(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    in_threads(&attributes);
}

static void blocked_in_handlers(void) {
    sigset_t others = all;
    sigdelset(&others, SIGUSR1);
    handle(SIGUSR1, note, 0);
    raise(SIGUSR1);
    sigprocmask(SIG_BLOCK, &all, NULL);
    use_newer();
    raise(SIGUSR1), sigsuspend(&others);
    raise(SIGUSR1), ppoll(NULL, 0, NULL, &others);
    CHECK(calls == 3);
}

static void own_handler(void) {
    struct sigaction old;
    CHECK(sigaction(SIGILL, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
    /* More distinct actions than the library has slots. */
    for (long i = 2; i < 50; i++) CHECK(signal(SIGILL, (sighandler_t)i) == (sighandler_t)(i == 2 ? 0 : i - 1));
    handle(SIGILL, step_over, 0);
    use_newer();
    CHECK(calls == 0);
    UNKNOWN();
    raise(SIGILL);
    CHECK(calls == 2 && !is_blocked(SIGUSR2));
    CHECK(sigaction(SIGILL, NULL, &old) == 0 && old.sa_sigaction == step_over);
    handle(SIGILL, step_over, SA_RESETHAND);
    use_newer();
    UNKNOWN();
    CHECK(calls == 3 && signal(SIGILL, SIG_IGN) == SIG_DFL);
    raise(SIGILL);
    use_newer();
}

static void children(void) {
    int status;
    handle(SIGILL, step_over, 0);
    if (fork() == 0) hot(), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    if (vfork() == 0) signal(SIGILL, SIG_DFL), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    UNKNOWN();
    CHECK(calls == 1);
    use_newer();
}

static void expect(long *address, int number, int code) {
    handle(number, leave, 0);
    if (!sigsetjmp(escape, 1)) CHECK(newer(address) && 0);
    CHECK(seen.si_signo == number && seen.si_code == code);
    CHECK(seen.si_addr == address && seen_pc == (long)newer_site);
}

static void bad_addresses(void) {
    page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[3] = 42;
    mprotect(page, 1, PROT_NONE);
    expect((long *)24, SIGSEGV, SEGV_MAPERR);
    expect(page + 3, SIGSEGV, SEGV_ACCERR);
    expect(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(tmpfile()), 0), SIGBUS, BUS_ADRERR);
    handle(SIGSEGV, mend, 0);
    CHECK(newer(page + 3) == 42 && calls == 4);
}

static void hot_bad_addresses(void) { hot(), bad_addresses(), hot(); }
static void null_pointer(void) { newer(NULL); }
static void hot_null_pointer(void) { hot(), newer(NULL); }
static void unknown(void) { use_newer(); UNKNOWN(); }
static void sent(void) { use_newer(), raise(SIGILL); }

/* As Python's faulthandler does. */
static void raise_again(int number) { signal(number, SIG_DFL), raise(number); }
static void unknown_with_crash_handler(void) { signal(SIGILL, raise_again), unknown(); }

int main(int count, char **words) {
#define MANNER(name) {#name, name}
    static const struct { const char *name; void (*run)(void); } manners[] = {
        MANNER(use_newer), MANNER(hot), MANNER(blocked_threads), MANNER(blocked_by_attribute),
        MANNER(blocked_in_handlers), MANNER(own_handler), MANNER(children), MANNER(bad_addresses),
        MANNER(hot_bad_addresses), MANNER(null_pointer), MANNER(hot_null_pointer), MANNER(unknown),
        MANNER(sent), MANNER(unknown_with_crash_handler),
    };
    sigfillset(&all);
    for (size_t i = 0; count == 2 && i < sizeof manners / sizeof *manners; i++)
        if (strcmp(words[1], manners[i].name) == 0) return manners[i].run(), puts("done") < 0;
    return 2;
}
