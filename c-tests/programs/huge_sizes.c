/* The 64-bit names with sizes past 2^31 and strides past 2^32. Untouched pages cost no memory. */
#include "check.h"

#include <cblas.h>
#include <stdint.h>
#include <sys/mman.h>

typedef int64_t Int;

size_t cblas_isamax64_(Int, const float *, Int);
float cblas_sdot64_(Int, const float *, Int, const float *, Int);
float cblas_snrm264_(Int, const float *, Int);
void cblas_saxpy64_(Int, float, const float *, Int, float *, Int);
void cblas_sgemv64_(int, int, Int, Int, float, const float *, Int, const float *, Int, float,
                    float *, Int);
void cblas_sgemm64_(int, int, int, Int, Int, Int, float, const float *, Int, const float *, Int,
                    float, float *, Int);
void sgesv_64_(const Int *, const Int *, float *, const Int *, Int *, float *, const Int *, Int *);

static float *zeros(Int count)
{
    void *memory = mmap(NULL, count * sizeof(float), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, count * sizeof(float), MADV_HUGEPAGE); /* fewer faults */
    return memory;
}

static void long_vectors(void)
{
    const Int n = ((Int)1 << 31) + 5;
    float *x = zeros(n), result = -1;
    x[1] = 3;
    x[n - 2] = -4;
    CHECK(cblas_isamax64_(n, x, 1) == (size_t)n - 2);
    CHECK(cblas_sdot64_(n, x, 1, x, 1) == 25);
    CHECK(cblas_snrm264_(n, x, 1) == 5);
    cblas_sgemv64_(CblasColMajor, CblasTrans, n, 1, 2, x, n, x, 1, 0, &result, 1);
    CHECK(result == 50);
    cblas_sgemm64_(CblasColMajor, CblasTrans, CblasNoTrans, 1, 1, n, 3, x, n, x, n, 0, &result, 1);
    CHECK(result == 75);
}

static void far_strides(void)
{
    const Int far = ((Int)1 << 32) + 2, one = 1, two = 2;
    float *a = zeros(far + 2), *c = zeros(far + 2);
    a[0] = 1, a[1] = 2, a[far] = 3, a[far + 1] = 4;
    cblas_sgemm64_(CblasColMajor, CblasNoTrans, CblasTrans, 2, 2, 2, 1, a, far, a, far, 0, c, far);
    CHECK(c[0] == 10 && c[1] == 14 && c[far] == 14 && c[far + 1] == 20);
    cblas_saxpy64_(2, 1, a, -far, c, far);
    CHECK(c[0] == 13 && c[far] == 15);

    float b[] = {7, 10};
    Int pivots[2], info = -1;
    sgesv_64_(&two, &one, a, &far, pivots, b, &two, &info);
    CHECK(info == 0 && pivots[0] == 2 && pivots[1] == 2 && b[0] == 1 && b[1] == 2);
}

int main(void)
{
    far_strides();
    long_vectors();
    return 0;
}
