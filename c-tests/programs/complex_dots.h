/* gfortran takes a complex function's value from registers. With -DMKL a pointer for it comes
   first, as in code built against MKL: x86-64 torch, for one. */
#pragma once

#include <complex.h>

#define VECTORS(T) const int *n, const T *x, const int *incx, const T *y, const int *incy
#ifdef MKL
#define DOT(T, name) void name(T *result, VECTORS(T))
#define GIVE(value) *result = value
#define CALL(result, name, ...) name(&result, __VA_ARGS__)
#else
#define DOT(T, name) T name(VECTORS(T))
#define GIVE(value) return value
#define CALL(result, name, ...) result = name(__VA_ARGS__)
#endif

DOT(float complex, cdotu_);
DOT(float complex, cdotc_);
DOT(double complex, zdotu_);
DOT(double complex, zdotc_);
