/* Knows nothing of keelblas. */
#include <cblas.h>
#include <stdio.h>

int main(void) {
    const double x[] = {3, 4};
    printf("%g\n", cblas_dnrm2(2, x, 1)); /* 5 */
    return 0;
}
