/* Eight threads count in the same words, half with LSE atomics and half with exclusives. */
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 8, ROUNDS = 4000 };
static unsigned short small;
static unsigned by_swap;
static unsigned long large, pair[2] __attribute__((aligned(16)));

static void *with_exclusives(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        __atomic_fetch_add(&small, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&by_swap, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&large, 1, __ATOMIC_RELAXED);
        __asm__ volatile("1: ldxp x0, x1, [%0]; add x0, x0, 1; add x1, x1, 1; stxp w2, x0, x1, [%0]; cbnz w2, 1b"
                         :: "r"(pair) : "x0", "x1", "x2", "memory");
        /* As slow as the emulation, so that the two kinds overlap. */
        for (volatile int pause = 0; pause < 500; pause++) {}
    }
    return unused;
}

static void *with_lse(void *unused) {
    for (int i = 0; i < ROUNDS; i++)
        __asm__ volatile(
            ".arch armv8.1-a\n"
            "mov x0, 1; staddh w0, [%0]; ldaddal x0, x30, [%2]\n"
            "1: mov w16, w0; add w1, w0, 1; cas w0, w1, [%1]; cmp w0, w16; bne 1b\n"
            "2: mov x4, x0; mov x5, x1; add x2, x0, 1; add x3, x1, 1; caspal x0, x1, x2, x3, [%3]\n"
            "cmp x0, x4; ccmp x1, x5, 0, eq; bne 2b"
            :: "r"(&small), "r"(&by_swap), "r"(&large), "r"(pair)
            : "x0", "x1", "x2", "x3", "x4", "x5", "x16", "x30", "cc", "memory");
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, i % 2 ? with_lse : with_exclusives, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    printf("%d %u %lu %lu %lu\n", small, by_swap, large, pair[0], pair[1]);
    return 0;
}
