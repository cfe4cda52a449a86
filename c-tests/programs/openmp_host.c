/* A host that uses OpenMP, as torch does. Run with two threads allowed. */
#include "large_product.h"
#include "process.h"

#include <omp.h>

static void a_few_products(void)
{
    for (int i = 0; i < 3; i++)
        large_product();
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int host_threads = thread_count();
    if (strcmp(argv[1], "region") == 0) {
#pragma omp parallel num_threads(2)
        a_few_products();
        CHECK(thread_count() == ++host_threads);
    } else {
        omp_set_num_threads(1);
        a_few_products();
        CHECK(thread_count() == host_threads);
        omp_set_num_threads(2);
    }
    a_few_products();
    CHECK(thread_count() > host_threads);
    return 0;
}
