/* Crashes that go away when explain's advice is followed. Each function prints "done" if it lives. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filter.h"

/* Built with -DCODE='"..."', it stands for a build that takes those instructions for granted. */
void instruction(void) {
#ifdef CODE
    __asm__ volatile(CODE);
#endif
    puts("done");
}

/* Built with -DBUGGY, it stands for a release with a bug. */
void release(void) {
#ifdef BUGGY
    *(volatile char *)getenv("NO_SUCH_VARIABLE") = 0;
#endif
    puts("done");
}

static void descend(int depth) {
    volatile char ballast[1024] = {0};
    if (depth > ballast[0]) descend(depth - 1);
}

void deep(void) { descend(2048); puts("done"); }

void mapped(void) {
    volatile char *bytes = mmap(NULL, 1, PROT_READ, MAP_SHARED, open(getenv("DATA"), O_RDONLY), 0);
    if (*bytes) puts("done");
}

void checked(void) { assert(getenv("MODEL_PATH")); puts("done"); }

void filtered(void) {
    const char *allowed = getenv("ALLOWED_CALL");
    if (!allowed || atoi(allowed) != SYS_getppid) filter(SYS_getppid, SECCOMP_RET_TRAP);
    getppid();
    puts("done");
}

void waiting(void) { puts("ready"); fflush(stdout); getchar(); puts("done"); }

void sized(void) {
    void (*scal)(int, double, double *, int) = dlsym(RTLD_DEFAULT, "cblas_dscal");
    char *pages = mmap(NULL, 1 << 17, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 1 << 16, PROT_READ | PROT_WRITE);
    scal(atoi(getenv("LENGTH")), 2, (double *)(pages + (1 << 16)) - 10, 1);
    puts("done");
}

#ifdef __aarch64__
/* As OpenBLAS asks for the core. qemu allows midr_el1, so this reads a register that it refuses. */
void identify(void) {
    if (!getenv("OPENBLAS_CORETYPE")) __asm__ volatile("mrs x0, id_pfr0_el1" : : : "x0");
    puts("done");
}
#endif
