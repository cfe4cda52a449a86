/* host MANNER LIBRARY FUNCTION: calls the function, having dealt with signals in some manner. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void (*function)(void);
static sigjmp_buf recovery;
static pthread_barrier_t barrier;
static char *page;

static void announce(int number) { assert(number > 0 && write(1, "handled\n", 8) == 8); }
static void reraise(int number) { announce(number); signal(number, SIG_DFL); raise(number); }
static void and_abort(int number) { announce(number); abort(); }
static void and_exit(int number) { announce(number); _exit(7); }
static void jump(int number) { announce(number); siglongjmp(recovery, 1); }

static void unprotect(int number, siginfo_t *info, void *context) {
    assert(context && info->si_addr == page);
    announce(number);
    mprotect(page, 1, PROT_READ | PROT_WRITE);
}

/* Before it aborts, it faults once more and steps over that instruction, as the JVM does. */
static void probe(int number, siginfo_t *info, void *context) {
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
    if (info->si_addr) registers->gregs[REG_RIP] += 2;
    else __asm__ volatile("movb (%0), %%cl" : : "a"(8L) : "rcx");
#else
    if (info->si_addr) registers->pc += 4;
    else __asm__ volatile("ldrb wzr, [%0]" : : "r"(8L));
#endif
    if (!info->si_addr) and_abort(number);
}

static void install(void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, seen;
    assert(sigaction(SIGSEGV, &action, &seen) == 0 && seen.sa_handler == SIG_DFL);
    assert(sigaction(SIGSEGV, NULL, &seen) == 0 && seen.sa_handler == handler);
    assert(!(seen.sa_flags & SA_SIGINFO));
}

static void *together(void *unused) { pthread_barrier_wait(&barrier); function(); return unused; }
static void *leave(void *value) { pthread_exit(value); }

static void on_threads(int count) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, count);
    while (count--) pthread_create(&thread, NULL, together, NULL);
    pthread_join(thread, NULL);
}

static int mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (int c; (c = getc(maps)) != EOF;) count += c == '\n';
    fclose(maps);
    return count;
}

static void churn_threads(void) {
    int before = mappings();
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        void *result;
        assert(pthread_create(&thread, NULL, leave, &before) == 0);
        assert(pthread_join(thread, &result) == 0 && result == &before);
    }
    assert(mappings() < before + 30);
}

static void recover_twice(void) {
    install(jump, 0);
    if (!sigsetjmp(recovery, 1)) function();
    struct sigaction action = {.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)page = 1;
}

static void reset_in_vfork(void) {
    if (vfork() == 0) {
        signal(SIGSEGV, SIG_DFL);
        _exit(0);
    }
    wait(NULL);
}

static int is(const char *a, const char *b) { return strcmp(a, b) == 0; }

int main(int count, char **words) {
    assert(count == 4);
    const char *manner = words[1];
    function = (void (*)(void))dlsym(dlopen(words[2], RTLD_NOW), words[3]);
    assert(function);

    if (is(manner, "churn")) return churn_threads(), 0;
    if (is(manner, "recover")) return recover_twice(), 0;
    if (is(manner, "recover-then-abort")) recover_twice(), abort();
    if (is(manner, "ignore")) return install(SIG_IGN, 0), raise(SIGSEGV);
    if (is(manner, "thread")) on_threads(1);
    if (is(manner, "threads")) on_threads(8);
    if (is(manner, "reraise")) install(reraise, 0);
    if (is(manner, "reraise-at-once")) install(reraise, SA_NODEFER);
    if (is(manner, "one-shot")) install(announce, SA_RESETHAND);
    if (is(manner, "sysv")) __sysv_signal(SIGSEGV, announce);
    if (is(manner, "abort")) install(and_abort, 0);
    struct sigaction probing = {.sa_sigaction = probe, .sa_flags = SA_SIGINFO | SA_NODEFER};
    if (is(manner, "probe")) sigaction(SIGSEGV, &probing, NULL);
    if (is(manner, "exit")) install(and_exit, 0);
    if (is(manner, "vfork")) install(and_exit, 0), reset_in_vfork();
    function();
    return 0;
}
