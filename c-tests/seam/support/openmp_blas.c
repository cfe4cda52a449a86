// Stands for a BLAS that threads with OpenMP, as MKL does. The preload must displace it.
#include "watch.h"

void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc) {
    (void)transa, (void)transb, (void)m, (void)n, (void)k, (void)alpha, (void)a, (void)lda;
    (void)b, (void)ldb, (void)beta, (void)c, (void)ldc;
#pragma omp parallel
    fail("dgemm_ did not reach the preloaded library");
}
