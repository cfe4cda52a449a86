/* sanitized DEED: multiplies matrices on several threads, then does something right or wrong. */
#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dcopy_(const int *, const double *, const int *, double *, const int *);

#ifdef OWN_DEFAULTS
const char *__asan_default_options(void) { return "exitcode=44"; }
#endif

static volatile int largest = INT_MAX, past_the_end = 8, shared;
static char *volatile nothing, *volatile block;

/* Large enough for the library's own threads, which may call memcpy and memset. */
static void *compute(void *unused) {
    const int n = 700, count = n * n, step = 1;
    const double one = 1, zero = 0;
    double *a = malloc(count * sizeof *a), *c = malloc(count * sizeof *c);
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; i < count; i++) a[i] = round;
        dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, c, &n);
        dcopy_(&count, c, &step, a, &step);
        for (int i = 0; i < count; i++) assert(a[i] == round * round * n && c[i] == a[i]);
        dgemm_("N", "N", &n, &n, &n, &zero, a, &n, a, &n, &zero, c, &n);
        for (int i = 0; i < count; i++) assert(c[i] == 0);
    }
    free(a);
    free(c);
    return unused;
}

static void *lose(void *unused) { block = malloc(100); block = NULL; return unused; }
static void *store(void *unused) { shared = 1; usleep(100000); return unused; }
static void *linger(void *owned) { owned = NULL; pause(); return owned; }
static void *leave_running(void *unused) {
    pthread_t thread;
    assert(pthread_create(&thread, NULL, linger, malloc(100)) == 0);
    pthread_detach(thread);
    return unused;
}

static void twice_at_once(void *(*routine)(void *)) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) assert(pthread_create(&threads[i], NULL, routine, NULL) == 0);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

static void leave(int number) { _exit(number); }
static int is(const char *a, const char *b) { return strcmp(a, b) == 0; }

int main(int count, char **words) {
    assert(count == 2);
    const char *deed = words[1];
    if (is(deed, "compute")) compute(NULL), twice_at_once(compute);
    if (is(deed, "leave-threads")) twice_at_once(leave_running);
    if (is(deed, "overrun")) block = malloc(8), block[past_the_end] = 1;
    if (is(deed, "leak")) twice_at_once(lose);
    if (is(deed, "race")) twice_at_once(store);
    if (is(deed, "overflow")) largest += 1;
    if (is(deed, "null")) *nothing = 1;
    if (is(deed, "handle")) signal(SIGSEGV, leave), *nothing = 1;
    if (is(deed, "abort")) abort();
    puts("done");
    fflush(stdout);
}
