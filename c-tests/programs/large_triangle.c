/* A dsyrk so large that some of its blocks have strips entirely outside the triangle. */
#include "check.h"

#include <cblas.h>

enum { N = 5100, K = 256 };

int main(void)
{
    double *a = malloc(sizeof *a * N * K), *c = calloc((size_t)N * N, sizeof *c);
    CHECK(a && c);
    for (int i = 0; i < N * K; i++)
        a[i] = 1;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, N, K, 1, a, N, 0, c, N);
    for (int i = 0; i < N * N; i++)
        CHECK(c[i] == (i % N >= i / N ? K : 0));
}
