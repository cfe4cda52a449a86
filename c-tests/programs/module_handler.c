/* As a plug-in with its own xerbla_, like NumPy's; with -DHOST, the program that loads it. */
#include "check.h"

#include <dlfcn.h>

#ifdef HOST
int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    CHECK(module);
    CHECK(((int (*)(void))dlsym(module, "provoke"))() == 2);
    return 0;
}
#else
static int position;

void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *,
            const double *, const int *, const double *, double *, const int *);

void xerbla_(const char *name, const int *info, size_t length)
{
    (void)name, (void)length;
    position = *info;
}

int provoke(void)
{
    const int one = 1, negative = -1;
    double x = 1;
    dgemv_("N", &negative, &one, &x, &x, &one, &x, &one, &x, &x, &one);
    return position;
}
#endif
