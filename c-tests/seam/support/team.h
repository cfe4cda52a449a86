// For hosts whose own BLAS threads with OpenMP. team.sh builds them, and defines RUNTIME.
#pragma once
#include "watch.h"

#include <dlfcn.h>
#include <string.h>

// Starts the host's team, and returns its size.
static inline int start_team(void) {
    const char *runtime = dlsym(RTLD_DEFAULT, "kmp_get_blocktime") ? "libomp" : "libgomp";
    if (strcmp(runtime, RUNTIME)) fail("%s is loaded, not %s", runtime, RUNTIME);
    int team = 0;
#pragma omp parallel reduction(+ : team)
    team++;
    if (team < 2) fail("the case needs two processors");
    return team;
}

// If other threads help and the process has none beside the team, then the helpers are the team.
static inline void expect_on_team(int team, const char *when) {
    expect_two_cores(product, when);
    if (thread_count() != team) fail("%s: the library started threads beside the team", when);
}
