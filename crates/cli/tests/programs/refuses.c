/* Tests the processor for NEEDS, and refuses with MESSAGE. It then says what its test saw, and what a
   compiler at run time would see. As a program, it then loads each library that it is given. */
#include <cpuid.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SSE42 = 1, AVX = 2, AVX2 = 4, FMA = 8 };

__attribute__((noipa)) static unsigned enabled_state(void) {
    unsigned low;
    __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "rdx");
    return low;
}

__attribute__((always_inline)) static inline int ask(void) {
    unsigned a, b = 0, c, d, first;
    __cpuid(1, a, d, first, d);
    __get_cpuid_count(7, 0, &a, &b, &c, &d);
    int wide = (first & bit_AVX ? AVX : 0) | (b & bit_AVX2 ? AVX2 : 0) | (first & bit_FMA ? FMA : 0);
    return (first & bit_SSE4_2 ? SSE42 : 0) | (first & bit_OSXSAVE && (enabled_state() & 6) == 6 ? wide : 0);
}

#ifdef BY_BUILTIN
#define HAS(name, bit) (__builtin_cpu_supports(name) ? bit : 0)
static int features(void) { return HAS("sse4.2", SSE42) | HAS("avx", AVX) | HAS("avx2", AVX2) | HAS("fma", FMA); }
static int for_compiler(void) { return -1; }
#else
/* Exported, so that a library calls it through its linkage table. */
__attribute__((noipa)) int FEATURES(void) { return ask(); }
#define features FEATURES

__attribute__((noipa)) static int for_compiler(void) { return mprotect(NULL, 0, PROT_EXEC) + ask(); }
#endif

__attribute__((noipa, cold)) static void complain(void) {
    puts(MESSAGE);
#ifndef GOES_ON
    exit(3);
#endif
}

__attribute__((noipa)) static int test(void) {
    int found = features();
    if ((found & (NEEDS)) != (NEEDS)) complain();
    return found;
}

/* Ordinary code, which shows what the file was built for. */
double half(double x) { return x / 2; }

__attribute__((constructor)) static void start(void) {
    int found = test();
    printf("%d %d\n", found, for_compiler());
}

int main(int count, char **names) {
    for (int i = 1; i < count; i++) dlclose(dlopen(names[i], RTLD_NOW));
}
