/* Code as it is written for OpenBLAS's f77blas.h. Valid C and C++. */
#include <cblas.h>
#include <f77blas.h>

#include "check.h"

int main(void)
{
    blasint one = 1, two = 2;
    double x[] = {1, 2, 3, -4}, unit = 1;
    openblas_complex_double sum = BLASFUNC(zdotc)(&two, x, &one, x, &one);
    CHECK(openblas_complex_double_real(sum) == 30 && openblas_complex_double_imag(sum) == 0);
    CHECK(cblas_zdotu(1, x, 1, x, 1) == openblas_make_complex_double(-3, 4));
    CHECK(BLASFUNC(idamin)(&two, x, &one) == 1 && cblas_dzsum(2, x, 1) == 2);

    /* Both forms of ?geadd. */
    double c[] = {0, 0, 0, 0};
    BLASFUNC(dgeadd)(&two, &two, &unit, x, &two, &unit, c, &two);
    cblas_dgeadd(CblasRowMajor, 2, 2, 1, x, 2, 1, c, 2);
    CHECK(c[1] == 4 && c[2] == 6);
    BLASFUNC(dgeadd)(&two, &two, &unit, x, &two, &unit, c, &two, "T", "N");
    cblas_dgeadd(CblasRowMajor, CblasTrans, CblasNoTrans, 2, 2, 1, x, 2, 1, c, 2);
    CHECK(c[1] == 10 && c[2] == 10);
    return 0;
}
