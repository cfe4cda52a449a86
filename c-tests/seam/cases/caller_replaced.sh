# A plug-in calls zdotc_ and is unloaded. One with the other convention then takes its address.
# Each must get its result in its own way, so nothing learnt about the first may be applied to the next.
# shellcheck shell=bash
for convention in GFORTRAN MKL; do
  build -D$convention -shared -fPIC -o blas-$convention.so "$SUPPORT/../../programs/vendor_dots.c"
  build -D$convention -shared -fPIC -o $convention.so "$SUPPORT/dot_caller.S" ./blas-$convention.so
done
build -o host -x c - -x none <<'C'
#include "watch.h"

#include <complex.h>
#include <dlfcn.h>

typedef double complex Z;
typedef void Dot(Z *result, const int *n, const Z *x, const int *incx, const Z *y, const int *incy);

int main(int argc, char **argv) {
    const Z x[] = {1 + 2 * I, 3 - I}, y[] = {2 - I, 1 + 4 * I};
    const int n = 2, step = 1;
    Dot *previous = NULL;
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        if (!plugin) fail("%s", dlerror());
        Dot *dot = dlsym(plugin, "dot");
        if (previous && dot != previous) fail("%s did not take the address of the last", argv[i]);
        Z result = 0;
        say("calling from %s", argv[i]);
        dot(&result, &n, x, &step, y, &step);
        if (result != -1 + 8 * I) fail("%s got %g%+gi for -1+8i", argv[i], creal(result), cimag(result));
        previous = dot;
        dlclose(plugin);
    }
    say("each caller got its own convention");
}
C
LD_PRELOAD=$LIB ./host ./GFORTRAN.so ./MKL.so ./GFORTRAN.so
LD_PRELOAD=$LIB ./host ./MKL.so ./GFORTRAN.so ./MKL.so
