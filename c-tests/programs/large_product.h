/* A product large enough for threads, checked in every entry. */
#pragma once

#include "check.h"

#include <cblas.h>

static inline void large_product(void)
{
    /* With AVX-512, one product of order 256 is too quick to be worth waking a worker.
       The entries stay below LIMIT so that every sum is exact. */
    enum { N = 384, LIMIT = 101 };
    float *a = (float *)malloc(2 * N * N * sizeof(float)), *c = a + N * N;
    CHECK(a);
    for (int i = 0; i < N * N; i++)
        a[i] = (float)(i % N % LIMIT);
    cblas_sgemm(CblasColMajor, CblasNoTrans, CblasTrans, N, N, N, 1, a, N, a, N, 0, c, N);
    for (int i = 0; i < N * N; i++)
        CHECK(c[i] == (float)(N * (i % N % LIMIT) * (i / N % LIMIT)));
    free(a);
}
