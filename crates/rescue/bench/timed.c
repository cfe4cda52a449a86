/* Prints each loop's name, its checksum after a warm-up, and its least time for a pass in ns. */
#include <time.h>

#define main untimed
#include "../../cli/tests/programs/wide.c"
#undef main

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
    /* Enough trials for the code that reads the clock to be translated too. */
    enum { WARM_UP = 600, TRIALS = 400, PASSES = 8 };
    static Data d;
    for (int loop = 0; loop < COUNT; loop++) {
        fill(&d, loop);
        for (int pass = 0; pass < WARM_UP; pass++) LOOPS[loop].run(&d);
        uint64_t sum = checksum(&d);
        double least = INFINITY;
        for (int trial = 0; trial < TRIALS; trial++) {
            fill(&d, loop);
            double start = now();
            for (int pass = 0; pass < PASSES; pass++) LOOPS[loop].run(&d);
            least = fmin(least, (now() - start) / PASSES);
        }
        printf("%s %016lx %.0f\n", LOOPS[loop].name, sum, least);
    }
}
