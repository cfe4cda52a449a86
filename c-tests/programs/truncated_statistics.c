/* Empties the statistics file between calls, as log rotation would, and later restores its size. */
#include "check.h"

#include <cblas.h>
#include <sys/stat.h>
#include <unistd.h>

static void dots(int count)
{
    const double x[] = {1, 2, 3};
    while (count--)
        CHECK(cblas_ddot(3, x, 1, x, 1) == 14);
}

int main(int argc, char **argv)
{
    struct stat before, after;
    CHECK(argc == 2 && stat(argv[1], &before) == 0);
    dots(2);
    CHECK(truncate(argv[1], 0) == 0);
    dots(3);
    CHECK(stat(argv[1], &after) == 0 && after.st_size == 0);
    CHECK(truncate(argv[1], before.st_size) == 0);
    dots(5);
    return 0;
}
