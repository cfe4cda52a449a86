// Sees which threads do the work. Only CPU time is compared, so other load changes no verdict.
#include "watch.h"

#include <dirent.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 2048, ROUNDS = 5 };
static const double ROUND_SECONDS = 0.3;
// Other threads count as helping once they have this share of the CPU time.
static const double HELPING = 0.1;

static void print(const char *format, va_list arguments) {
    vprintf(format, arguments);
    putchar('\n');
    fflush(stdout);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments);
    va_end(arguments);
    _exit(1);
}

cpu_set_t affinity(void) {
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask)) fail("sched_getaffinity: %m");
    return mask;
}

cpu_set_t first_processor(void) {
    cpu_set_t mask = affinity();
    for (int cpu = CPU_SETSIZE - 1; CPU_COUNT(&mask) > 1; cpu--) CPU_CLR(cpu, &mask);
    return mask;
}

void set_affinity(cpu_set_t mask) {
    if (sched_setaffinity(0, sizeof mask, &mask)) fail("sched_setaffinity: %m");
}

typedef struct {
    int count;
    struct { int id, running; long ticks; } thread[MOST_THREADS];
} Census;

static void take(Census *census) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks) fail("/proc/self/task: %m");
    census->count = 0;
    for (struct dirent *entry; census->count < MOST_THREADS && (entry = readdir(tasks));) {
        char path[64], line[1024], state;
        long user, system;
        int id = atoi(entry->d_name);
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);
        FILE *file = fopen(path, "r");
        if (!file) continue;
        if (fgets(line, sizeof line, file) &&
            sscanf(strrchr(line, ')'), ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %ld",
                   &state, &user, &system) == 3)
            census->thread[census->count++] = (typeof(*census->thread)){id, state == 'R', user + system};
        fclose(file);
    }
    closedir(tasks);
}

int thread_count(void) {
    static Census census;
    take(&census);
    return census.count;
}

// Thread pools spin for a while after they start or work. That must not pass for help.
static void settle(void) {
    static Census census;
    for (int turn = 0; turn < 500; turn++) {
        int running = 0;
        take(&census);
        for (int i = 0; i < census.count; i++) running += census.thread[i].running;
        if (running <= 1) return;
        usleep(10000);
    }
    fail("other threads never came to rest");
}

static double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

typedef struct {
    double others;  // the share of the CPU time that was not the caller's
    int cores;      // the processors open to the threads that worked
} Use;

static Use measure(void (*work)(void)) {
    static Census before, after;
    cpu_set_t cores = affinity(), mask;
    take(&before);
    double all = seconds(CLOCK_PROCESS_CPUTIME_ID), own = seconds(CLOCK_THREAD_CPUTIME_ID);
    do work();
    while (seconds(CLOCK_THREAD_CPUTIME_ID) - own < ROUND_SECONDS &&
           seconds(CLOCK_PROCESS_CPUTIME_ID) - all < ROUND_SECONDS * sysconf(_SC_NPROCESSORS_ONLN));
    own = seconds(CLOCK_THREAD_CPUTIME_ID) - own;
    all = seconds(CLOCK_PROCESS_CPUTIME_ID) - all;
    take(&after);
    for (int i = 0; i < after.count; i++) {
        long ticks = after.thread[i].ticks;
        for (int j = 0; j < before.count; j++)
            if (before.thread[j].id == after.thread[i].id) ticks -= before.thread[j].ticks;
        if (ticks >= 3 && !sched_getaffinity(after.thread[i].id, sizeof mask, &mask))
            CPU_OR(&cores, &cores, &mask);
    }
    return (Use){own < all ? 1 - own / all : 0, CPU_COUNT(&cores)};
}

void expect_one_thread(void (*work)(void), const char *when) {
    settle();
    Use use = measure(work);
    if (use.others >= HELPING) fail("%s: other threads did %.0f%% of the work", when, 100 * use.others);
    say("%s: one thread", when);
}

void expect_one_core(void (*work)(void), const char *when) {
    settle();
    Use use = measure(work);
    if (use.cores > 1) fail("%s: the work spread over %d processors", when, use.cores);
    say("%s: one core", when);
}

void expect_two_cores(void (*work)(void), const char *when) {
    Use use;
    settle();
    for (int round = 0; round < ROUNDS; round++) {
        use = measure(work);
        if (use.others >= HELPING && use.cores > 1) {
            say("%s: threads on %d processors", when, use.cores);
            return;
        }
    }
    fail("%s: %s", when, use.others < HELPING ? "one thread did the work" : "the threads share one core");
}
