// The calls for which a library must learn something about its caller, each checked.
#pragma once
#include "watch.h"

#include <complex.h>
#include <math.h>

double complex zdotc_(const int *, const double complex *, const int *, const double complex *,
                      const int *);
void dpotrf_(const char *, const int *, double *, const int *, int *);

static inline void first_calls(const char *when) {
    const int one = 1, two = 2;
    say("dgemm_ %s", when);
    product();

    say("zdotc_ %s", when);
    const double complex x[] = {1 + 2 * I, 3 - I}, y[] = {2 - I, 1 + 4 * I};
    if (zdotc_(&two, x, &one, y, &one) != -1 + 8 * I) fail("zdotc_ was wrong %s", when);

    // What a NaN does depends on the BLAS that is displaced. With none, LAPACK's rule holds.
    say("dpotrf_ of a NaN %s", when);
    double a[] = {4, 0, 0, NAN};
    int info = 0;
    dpotrf_("L", &two, a, &two, &info);
    if (a[0] != 2 || info != 2) fail("dpotrf_ gave %g and INFO = %d %s", a[0], info, when);

    say("an illegal dgemm_ %s", when);
    double c = 7;
    dgemm_("X", "N", &one, &one, &one, a, a, &one, a, &one, a, &c, &one);
    if (c != 7) fail("an illegal dgemm_ wrote its output %s", when);
}
