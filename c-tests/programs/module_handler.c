/* A plug-in with its own xerbla_, like NumPy's. */
#include "check.h"

static int position;

void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *,
            const double *, const int *, const double *, double *, const int *);

void xerbla_(const char *name, const int *info, size_t length)
{
    (void)name, (void)length;
    position = *info;
}

int main(void)
{
    const int one = 1, negative = -1;
    double x = 1;
    position = 0;
    dgemv_("N", &negative, &one, &x, &x, &one, &x, &one, &x, &x, &one);
    CHECK(position == 2);
    return 0;
}
