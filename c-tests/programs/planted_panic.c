/* What a host sees after a panic, in a build that can plant one. Prints nothing if all is well. */
#include "check.h"

#include <cblas.h>
#include <complex.h>
#include <keelblas_fortran.h>
#include <math.h>

enum { AFTER_CALL = 1, IN_CALLERS_TASK, IN_WORKERS_TASK };
int keelblas_plant_panic(int place);

enum { N = 400, LD = N + 1, SIZE = LD * N, TRIES = 1000 };
static const double PADDING = 7;
static double a[SIZE], b[SIZE], c[SIZE];
static int pivots[N], info;

static void reset(void)
{
    for (int i = 0; i < SIZE; i++)
        a[i] = b[i] = c[i] = i % LD == N ? PADDING : i % LD == i / LD ? 2 : 0;
}

static void gemm(void)
{
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, LD, b, LD, 0, c, LD);
}

static void syrk(void)
{
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, N, N, 1, a, LD, 0, c, LD);
}

static void batch(void)
{
    cblas_dgemm_batch_strided(CblasColMajor, CblasNoTrans, CblasNoTrans, N, N / 8, N, 1, a, LD, 0,
                              b, LD, N / 8 * LD, 0, c, LD, N / 8 * LD, 8);
}

static void gesv(void)
{
    const int n = N, ld = LD;
    dgesv_(&n, &n, a, &ld, pivots, c, &ld, &info);
}

/* The output is NaN, and nothing else has changed. */
static void expect_nan(const double *x, int lower)
{
    for (int i = 0; i < SIZE; i++)
        CHECK(i % LD == N ? x[i] == PADDING : lower && i % LD < i / LD ? x[i] == 0 : isnan(x[i]));
}

static void try_call(void (*call)(void), int place, double diagonal)
{
    /* A call may end before a worker arrives, or before the caller has had a task. */
    int tries = 0;
    do {
        CHECK(++tries < TRIES);
        reset();
        keelblas_plant_panic(place);
        call();
    } while (keelblas_plant_panic(0));
    expect_nan(c, call == syrk);
    if (call == gesv) {
        expect_nan(a, 0);
        CHECK(info == -1000);
        for (int i = 0; i < N; i++)
            CHECK(pivots[i] == i + 1);
    }

    reset();
    call();
    CHECK(info == 0);
    for (int i = 0; i < SIZE; i++)
        CHECK(c[i] == (i % LD == N ? PADDING : i % LD == i / LD ? diagonal : 0));
}

static void try_vectors(void)
{
    double x[] = {1, 2, 3, 4}, y[] = {5, 6, 7, 8};
    double complex z;
    keelblas_plant_panic(AFTER_CALL);
    CHECK(isnan(cblas_ddot(4, x, 1, y, 1)));
    keelblas_plant_panic(AFTER_CALL);
    cblas_zdotu_sub(2, x, 1, y, 1, &z);
    CHECK(isnan(creal(z)) && isnan(cimag(z)));
    CHECK(cblas_ddot(4, x, 1, y, 1) == 70);
    keelblas_plant_panic(AFTER_CALL);
    cblas_dswap(2, x, 2, y, 2);
    CHECK(isnan(x[0]) && isnan(x[2]) && isnan(y[0]) && isnan(y[2]) && x[1] == 2 && y[3] == 8);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int place = atoi(argv[1]);
    try_call(gemm, place, 4);
    try_call(syrk, place, 4);
    try_call(batch, place, 4);
    try_call(gesv, place, 1);
    try_vectors();
}
