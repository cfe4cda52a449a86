/* A library with one function for each way to crash. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static char *volatile nothing;
static volatile int zero, one = 1;

void null_puts(void) { puts(nothing); }
void null_store(void) { *nothing = 1; }
void null_call(void) { ((void (*)(void))nothing)(); }
void give_up(void) { abort(); }
void divide(void) { zero = one / zero; }

void call_data(void) {
    static char secret[] = "secret contents";
    ((void (*)(void))secret)();
}

void past_the_file(void) {
    zero = *(char *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
}

void overflow(void) {
    volatile char ballast[256] = {0};
    if (!ballast[0]) overflow();
}

static void inner(void) { *nothing = 1; }
static void outer(void) { inner(); }
static void *work(void *unused) { outer(); return unused; }

void worker_fault(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
}

/* Leaves the unwinder a frame pointer that it faults on. */
void smash(void) {
    *(volatile long *)__builtin_frame_address(0) = 16;
    ((volatile long *)__builtin_frame_address(0))[1] = 16;
    *nothing = 1;
}

#ifdef __x86_64__
void trap(void) { __asm__ volatile("ud2"); }
void newer_instruction(void) { __asm__ volatile("vpaddd %ymm0, %ymm1, %ymm2"); }
#else
void trap(void) { __asm__ volatile(".inst 0"); }
void newer_instruction(void) { __asm__ volatile(".arch armv8.2-a+dotprod\nsdot v0.4s, v1.16b, v2.16b"); }
#endif
