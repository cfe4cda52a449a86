// What the cases share. A case's last line of output is the reason given for its verdict.
#pragma once
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>

__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *format, ...);

// The calling thread's affinity, and the same cut down to its first processor.
cpu_set_t affinity(void);
cpu_set_t first_processor(void);
void set_affinity(cpu_set_t mask);

// How many threads the process has.
int thread_count(void);

// Each repeats `work`, and judges by the CPU time and the affinity of the threads that did it.
void expect_one_thread(void (*work)(void), const char *when);
void expect_one_core(void (*work)(void), const char *when);
void expect_two_cores(void (*work)(void), const char *when);

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

// Large enough for any BLAS to use threads.
enum { ORDER = 768 };
typedef struct {
    double a[ORDER * ORDER], b[ORDER * ORDER], c[ORDER * ORDER];
} Operands;

// One checked product. Threads that compute at the same time each bring their own operands.
static inline void product_in(Operands *operands) {
    enum { N = ORDER };
    double *a = operands->a, *b = operands->b, *c = operands->c;
    const int n = N;
    const double one = 1, zero = 0;
    for (int i = 0; i < N * N; i++) a[i] = i % N, b[i] = i / N, c[i] = -1;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, b, &n, &zero, c, &n);
    for (int i = 0; i < N * N; i++)
        if (c[i] != a[i] * b[i] * N) fail("dgemm gave %g for %g", c[i], a[i] * b[i] * N);
}

static inline void product(void) {
    static Operands operands;
    product_in(&operands);
}
