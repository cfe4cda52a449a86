# One thread waits in a constructor that dlopen runs, while another makes the process's first calls.
# They must return, and be right, before dlopen does. Later calls must use threads.
# shellcheck shell=bash
build -shared -fPIC -o plugin.so -x c - -x none <<'C'
void linger(void);
__attribute__((constructor)) static void start(void) { linger(); }
C
build -rdynamic -o host -x c - -x none "$LIB" <<'C'
#include "first_calls.h"

#include <dlfcn.h>
#include <pthread.h>

static pthread_barrier_t meeting;

void linger(void) {
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static void *load(void *unused) {
    if (!dlopen("./plugin.so", RTLD_NOW)) fail("%s", dlerror());
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    if (pthread_create(&thread, NULL, load, NULL)) fail("no thread");
    pthread_barrier_wait(&meeting);
    first_calls("beside dlopen");
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    expect_two_cores(product, "after dlopen returned");
}
C
LD_PRELOAD=$LIB ./host
