/* Code as it is written for Netlib's cblas.h. Valid C and C++. */
#include <cblas.h>

#include "check.h"

static void multiply(const CBLAS_LAYOUT layout, const CBLAS_TRANSPOSE trans, const CBLAS_INT n,
                     const double *a, double *c)
{
    cblas_dgemm(layout, trans, CblasNoTrans, n, n, n, 1, a, n, a, n, 0, c, n);
}

int main(void)
{
    const double a[] = {1, 2, 3, 4};
    double c[4];
    multiply(CblasRowMajor, CblasNoTrans, 2, a, c);
    CHECK(c[0] == 7 && c[1] == 10 && c[2] == 15 && c[3] == 22);
    multiply(CblasColMajor, CblasTrans, 2, a, c);
    CHECK(c[0] == 5 && c[1] == 11 && c[2] == 11 && c[3] == 25);

    const CBLAS_ORDER order = CblasRowMajor;
    const CBLAS_UPLO uplo = CblasUpper;
    const CBLAS_DIAG diag = CblasNonUnit;
    const CBLAS_SIDE side = CblasLeft;
    double b[] = {5, 8};
    cblas_dtrsm(order, side, uplo, CblasNoTrans, diag, 2, 1, 1, a, 2, b, 1);
    CHECK(b[0] == 1 && b[1] == 2);

    CBLAS_INDEX largest = cblas_idamax(4, a, 1);
    CHECK(largest == 3 && sizeof cblas_idamax(4, a, 1) == sizeof(size_t));

    /* Complex arguments are void pointers, so that any representation will do. */
    struct { float re, im; } x = {1, 2}, y = {3, 4}, dot;
    cblas_cdotc_sub(1, &x, 1, &y, 1, &dot);
    CHECK(dot.re == 11 && dot.im == -2);
    cblas_caxpy(1, &x, &x, 1, &y, 1);
    CHECK(y.re == 0 && y.im == 8);

    CHECK(CblasRowMajor == 101 && CblasColMajor == 102 && CblasConjTrans == 113);
    CHECK(CblasLower == 122 && CblasUnit == 132 && CblasRight == 142);
    return 0;
}
