/* no_memfd PROGRAM ARGS: runs the program as on a kernel without memfd_create. */
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "filter.h"

int main(int count, char **words) {
    assert(count > 1);
    filter(SYS_memfd_create, SECCOMP_RET_ERRNO | ENOSYS);
    return execv(words[1], words + 1);
}
