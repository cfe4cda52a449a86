// Calls inside a parallel region. Nesting is allowed, so only the library can refrain from it.
#include "team.h"

#include <omp.h>

int main(void) {
    omp_set_max_active_levels(2);
    int team = start_team();
    expect_on_team(team, "before the region");
#pragma omp parallel
    {
        Operands *own = malloc(sizeof *own);
        if (!own) fail("no memory");
        product_in(own);
        free(own);
#pragma omp barrier
#pragma omp master
        expect_one_thread(product, "inside the region");
    }
    expect_on_team(team, "after the region");
    say("one thread inside the region, and the team outside it");
}
