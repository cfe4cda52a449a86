/* The Fortran names and keelblas's own, through their headers. Valid C and C++. */
#include <cblas.h>
#include <keelblas.h>
#include <keelblas_fortran.h>

#include "check.h"

#include <string.h>

int main(void)
{
    const int two = 2, one = 1;
    const double a[] = {1, 2, 3, 4}, alpha = 1, beta = 0;
    double c[4];
    dgemm_("no transpose", "T", &two, &two, &two, &alpha, a, &two, a, &two, &beta, c, &two);
    CHECK(c[0] == 10 && c[1] == 14 && c[2] == 14 && c[3] == 20);
    CHECK(ddot_(&two, a, &one, a, &two) == 7);
    CHECK(idamax_(&two, a, &one) == 2);

    double b[] = {38, 54};
    int pivots[2], info = -1;
    dgesv_(&two, &one, c, &two, pivots, b, &two, &info);
    CHECK(info == 0 && pivots[0] == 2 && pivots[1] == 2);
    CHECK((b[0] - 1) * (b[0] - 1) + (b[1] - 2) * (b[1] - 2) < 1e-24);

    const int by_default = keelblas_get_num_threads();
    keelblas_set_num_threads(3);
    CHECK(keelblas_get_num_threads() == 3 && openblas_get_num_threads() == 3);
    keelblas_set_num_threads(0);
    CHECK(keelblas_get_num_threads() == by_default && by_default >= 1);
    CHECK(strlen(keelblas_kernel_reason()) && strlen(keelblas_num_threads_reason()));
    printf("%s\n", keelblas_version());
    return 0;
}
