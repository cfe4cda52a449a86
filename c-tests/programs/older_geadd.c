/* As a stand-in for an OpenBLAS whose ?geadd has no transpositions; with -DHOST, its user. */
#ifdef HOST
#include "check.h"

void dgeadd_(int *, int *, double *, double *, int *, double *, double *, int *);
void cblas_sgeadd(int, int, int, float, float *, int, float, float *, int);
void cblas_zgeadd(int, int, int, double *, double *, int, double *, double *, int);

int main(void)
{
    int two = 2;
    double a[] = {1, 2, 3, 4}, c[] = {1, 1, 1, 1}, i[] = {0, 1};
    float x[] = {1, 2}, y[] = {10, 20};
    dgeadd_(&two, &two, &a[1], a, &two, &a[2], c, &two);
    CHECK(c[1] == 7 && c[2] == 9);
    cblas_zgeadd(102, 2, 1, i, a, 2, i, c, 2);
    CHECK(c[0] == -9 && c[1] == 6);
    cblas_sgeadd(101, 1, 2, 2, x, 2, 3, y, 2);
    CHECK(y[0] == 32 && y[1] == 64);
    return 0;
}
#else
const char *openblas_get_config(void) { return "OpenBLAS 0.3.21 DYNAMIC_ARCH"; }
int openblas_get_num_threads(void) { return 1; }
void dgemm_(void) {}
void dgeadd_(void) {}
void cblas_sgeadd(void) {}
void cblas_zgeadd(void) {}
#endif
