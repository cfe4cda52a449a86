/* Code as it is written for OpenBLAS's cblas.h. Valid C and C++. */
#include <cblas.h>

#include "check.h"

static void multiply(OPENBLAS_CONST enum CBLAS_ORDER order, const enum CBLAS_TRANSPOSE trans,
                     const blasint n, const float *a, float *c)
{
    cblas_sgemm(order, trans, CblasNoTrans, n, n, n, 1, a, n, a, n, 0, c, n);
}

int main(void)
{
    openblas_set_num_threads(1);
    CHECK(openblas_get_num_threads() == 1);

    const float a[] = {1, 2, 3, 4};
    float c[4];
    multiply(CblasRowMajor, CblasNoTrans, 2, a, c);
    CHECK(c[0] == 7 && c[1] == 10 && c[2] == 15 && c[3] == 22);

    cblas_saxpby(4, 2, a, 1, -1, c, 1);
    CHECK(c[0] == -5 && c[3] == -14);

    const enum CBLAS_UPLO uplo = CblasLower;
    const enum CBLAS_SIDE side = CblasLeft;
    const enum CBLAS_DIAG diag = CblasUnit;
    cblas_sgemmt(CblasColMajor, uplo, CblasNoTrans, CblasNoTrans, 2, 2, 1, a, 2, a, 2, 0, c, 2);
    CHECK(c[0] == 7 && c[1] == 10 && c[2] == -9 && c[3] == 22);
    cblas_strmm(CblasColMajor, side, uplo, CblasNoTrans, diag, 2, 1, 1, a, 2, c, 2);
    CHECK(c[0] == 7 && c[1] == 24);

    const float one[] = {1, 0};
    cblas_comatcopy(CblasColMajor, CblasConjNoTrans, 2, 1, one, a, 2, c, 2);
    CHECK(c[0] == 1 && c[1] == -2 && c[2] == 3 && c[3] == -4);

    enum CBLAS_TRANSPOSE plain[] = {CblasNoTrans};
    blasint two[] = {2}, members[] = {1};
    const float *inputs[] = {a};
    float *outputs[] = {c};
    cblas_sgemm_batch(CblasRowMajor, plain, plain, two, two, two, &one[0], inputs, two, inputs, two,
                      &one[1], outputs, two, 1, members);
    CHECK(c[0] == 7 && c[1] == 10 && c[2] == 15 && c[3] == 22);
    return 0;
}
