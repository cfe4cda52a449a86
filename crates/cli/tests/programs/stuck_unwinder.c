/* Preloaded, it never returns, like an unwinder waiting for a lock that a stuck thread holds. */
#include <unistd.h>

void _Unwind_Backtrace(void) {
    for (;;) pause();
}
