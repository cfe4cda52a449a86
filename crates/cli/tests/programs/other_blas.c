/* Another BLAS for sanitized.c to link with. The tests expect keelblas to take its calls. */
#include <stdlib.h>

void dgemm_(void) { exit(99); }
void dcopy_(void) { exit(99); }
