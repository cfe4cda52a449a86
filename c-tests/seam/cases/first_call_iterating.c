// One thread waits inside a dl_iterate_phdr callback while another makes the process's first calls.
// They must return, and be right, before the callback does. Later calls must use threads.
#include "first_calls.h"

#include <link.h>
#include <pthread.h>

static pthread_barrier_t meeting;

static int linger(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)object, (void)size, (void)unused;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return 1;
}

static void *iterate(void *unused) {
    dl_iterate_phdr(linger, NULL);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    if (pthread_create(&thread, NULL, iterate, NULL)) fail("no thread");
    pthread_barrier_wait(&meeting);
    first_calls("beside dl_iterate_phdr");
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    expect_two_cores(product, "after dl_iterate_phdr returned");
}
