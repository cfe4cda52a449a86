/* Prints by how many KiB the peak resident memory grows during calls of size N.
     scratch_use N DEPTH
   DEPTH stands in for N in the other dimensions, since N itself would take minutes. */
#include "process.h"

#include <cblas.h>
#include <keelblas_fortran.h>

static double *filled(size_t count, double value)
{
    double *memory = malloc(count * sizeof(double));
    CHECK(memory);
    for (size_t i = 0; i < count; i++)
        memory[i] = value;
    return memory;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const int n = atoi(argv[1]), depth = atoi(argv[2]), thin = depth / 32;
    const size_t panel = (size_t)n * depth, square = (size_t)n * n;
    double *a = filled(panel, 1), *c = filled(panel > square / 2 ? panel : square / 2, 1);
    int *pivots = (int *)filled(n, 1), info;
    const long before = status_kib("VmRSS:");

    const CBLAS_LAYOUT columns = CblasColMajor;
    const CBLAS_TRANSPOSE plain = CblasNoTrans, turned = CblasTrans;
    cblas_dgemm(columns, plain, plain, n, depth, depth, 1, a, n, a, depth, 0, c, n);
    CHECK(c[panel - 1] == depth);
    if (depth < n) {
        cblas_dgemm(columns, turned, turned, depth, n, depth, 1, a, depth, a, n, 0, c, depth);
        cblas_dgemm(columns, plain, plain, depth, depth, n, 1, a, depth, a, n, 0, c, depth);
        CHECK(c[0] == n);
    }
    cblas_dsyrk(columns, CblasLower, turned, depth, n, 1, a, n, 0, c, depth);
    cblas_dtrsm(columns, CblasLeft, CblasLower, plain, CblasUnit, depth, n, 1, a, depth, c, depth);
    cblas_zgemm(columns, plain, turned, depth / 2, n, depth / 2, a, a, depth / 2, a, n, a, c,
                depth / 2);
    cblas_sgemm(columns, plain, turned, n, n, thin, 1, (float *)a, n, (float *)a, n, 0, (float *)c,
                n);
    cblas_daxpy(panel / 2, 1, a, 2, c, -2);
    cblas_dgemv(columns, plain, panel / 4, 2, 1, a, panel / 4, a, 2, 1, c, 2);
    cblas_dimatcopy(columns, turned, n, depth, 1, c, n, depth);
    dgetrf_(&n, &depth, a, &n, pivots, &info);

    printf("%ld\n", status_kib("VmHWM:") - before);
    return 0;
}
