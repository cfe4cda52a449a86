/* As a stand-in for the OpenBLAS that a preload hides; with -DHOST, a program that has both. */
#define _GNU_SOURCE
#include "check.h"

#include <dlfcn.h>

#ifdef HOST
#include <cblas.h>
#include <keelblas.h>

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    openblas_set_num_threads(2); /* a library that is loaded later must still be found */
    void *hidden = dlopen(argv[1], RTLD_NOW | (argv[2][0] == 'g' ? RTLD_GLOBAL : RTLD_LOCAL));
    CHECK(hidden);
    const int *hidden_count = dlsym(hidden, "threads");
    for (int count = 1; count <= 3; count++) {
        openblas_set_num_threads(count);
        CHECK(*hidden_count == count);
        CHECK(openblas_get_num_threads() == count && keelblas_get_num_threads() == count);
    }
    return 0;
}
#else
int threads = 3;

void openblas_set_num_threads(int count)
{
    threads = count;
}

int openblas_get_num_threads(void)
{
    return threads;
}
#endif
