/* Our Fortran header and LAPACKE's, in either order or alone. Valid C and C++. */
#if defined(AFTER)
#include <lapacke.h>
#endif
#include <keelblas_fortran.h>
#if defined(BEFORE)
#include <lapacke.h>
#endif

#include "check.h"

int main(void)
{
    int two = 2, one = 1, pivots[2], info = -1;
    double a[] = {1, 2, 4, 4}, b[] = {9, 10};
    dgesv_(&two, &one, a, &two, pivots, b, &two, &info);
    CHECK(info == 0 && b[0] == 1 && b[1] == 2 && ddot_(&two, b, &one, b, &one) == 5);
    return 0;
}
