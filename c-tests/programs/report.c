/* Makes three small calls, then prints the kernels and the thread count in force. */
#include <cblas.h>
#include <keelblas.h>
#include <keelblas_fortran.h>

#include "check.h"

int main(void)
{
    const int m = 3, n = 4, k = 5;
    const double a[20] = {2}, one = 1, zero = 0;
    double c[12];
    dgemm_("N", "N", &m, &n, &k, &one, a, &m, a, &k, &zero, c, &m);
    CHECK(c[0] == 4);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, m, a, k, 1, c, m);
    CHECK(c[0] == 8);
    CHECK(cblas_ddot(7, a, 1, a, 1) == 4);
    printf("%s %d\n", keelblas_kernel_name(), keelblas_get_num_threads());
    return 0;
}
