/* Calls a BLAS routine with the arguments of dscal_. */
#include <stdio.h>

#ifndef NAME
#define NAME dscal_
#endif

void NAME(const int *n, const double *alpha, double *x, const int *step);

void scale(void) {
    double x = 21, two = 2;
    int one = 1;
    NAME(&one, &two, &x, &one);
    printf("%g\n", x);
}
