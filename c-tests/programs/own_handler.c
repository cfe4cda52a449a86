/* A host with its own xerbla_, which returns, longjmps as R's does or, built as C++, throws as
   Octave's does. */
#include "large_product.h"

#include <keelblas_fortran.h>
#include <setjmp.h>
#include <string.h>

static char routine[32];
static int position, jumps;
static jmp_buf top_level;

/* Named by its symbol, so as not to depend on the header's prototype. */
void handler(const char *name, const int *info, size_t length) __asm__("xerbla_");

void handler(const char *name, const int *info, size_t length)
{
    CHECK(length < sizeof routine);
    snprintf(routine, sizeof routine, "%.*s", (int)length, name);
    position = *info;
#ifdef __cplusplus
    throw position;
#endif
    if (jumps)
        longjmp(top_level, 1);
}

static const int one = 1, two = 2, negative = -1;
static const double a[4] = {1, 2, 3, 4};
static double c[4] = {5, 6, 7, 8};

static void bad_gemm(void)
{
    dgemm_("N", "N", &two, &two, &two, a, a, &one, a, &two, a, c, &two);
}

static void bad_gemv(void)
{
    cblas_dgemv(CblasColMajor, CblasNoTrans, 2, 2, 1, a, 2, a, 0, 1, c, 1);
}

static void bad_layout(void)
{
    cblas_dsyrk((CBLAS_LAYOUT)100, CblasUpper, CblasNoTrans, 2, 2, 1, a, 2, 1, c, 2);
}

static void bad_getrf(void)
{
    int pivots[2], info;
    dgetrf_(&two, &negative, c, &two, pivots, &info);
    CHECK(info == -2);
}

static void expect(void (*call)(void), const char *name, int argument)
{
    position = -1;
#ifdef __cplusplus
    try {
        call();
        CHECK(!"the handler threw");
    } catch (int thrown) {
        CHECK(thrown == argument);
    }
#else
    if (setjmp(top_level) == 0) {
        call();
        CHECK(!jumps);
    }
#endif
    CHECK(strcmp(routine, name) == 0 && position == argument);
    CHECK(c[0] == 5 && c[1] == 6 && c[2] == 7 && c[3] == 8);
}

int main(int argc, char **argv)
{
    jumps = argc > 1 && strcmp(argv[1], "longjmp") == 0;
    /* Often enough to use up anything that an abandoned call might hold. */
    for (int round = 0; round < 600; round++) {
        expect(bad_gemm, "DGEMM ", 8);
        expect(bad_gemv, "DGEMV ", 8);
        expect(bad_layout, "DSYRK ", 0);
        expect(bad_getrf, "DGETRF", 2);
        if (round % 200 == 199)
            large_product();
    }
    return 0;
}
