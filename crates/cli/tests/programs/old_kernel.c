/* Preloaded, it hides HWCAP_CPUID as Linux did before 4.11. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long kind) {
    unsigned long (*real)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");
    return kind == AT_HWCAP ? real(kind) & ~HWCAP_CPUID : real(kind);
}
