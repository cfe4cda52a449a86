// The main thread ends with pthread_exit after a threaded dgemm, and the process is then sent SIGTERM.
// It must end. If the host has a thread left that waits for the signal, that thread must get it.
#include "watch.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t term;

static void *await_signal(void *unused) {
    int number;
    if (sigwait(&term, &number)) fail("sigwait failed");
    product();
    return unused;
}

static void host(int awaits) {
    product();
    if (thread_count() < 2) fail("dgemm started no thread");
    if (awaits) {
        // Blocked only now, so that a worker which merely inherited its mask would die of it.
        pthread_t thread;
        pthread_sigmask(SIG_BLOCK, &term, NULL);
        if (pthread_create(&thread, NULL, await_signal, NULL)) fail("no thread");
    }
    pthread_exit(NULL);
}

static int main_thread_has_left(pid_t process) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    if (!file || fscanf(file, "%*d (%*[^)]) %c", &state) != 1) fail("cannot read %s", path);
    fclose(file);
    return state == 'Z';
}

static int status_after_sigterm(int awaits) {
    pid_t child = fork();
    if (child < 0) fail("fork: %m");
    if (child == 0) host(awaits);
    while (!main_thread_has_left(child)) usleep(1000);
    int status;
    if (kill(child, SIGTERM) || waitpid(child, &status, 0) != child) fail("kill or waitpid: %m");
    return status;
}

int main(void) {
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);

    say("SIGTERM with only workers left");
    int status = status_after_sigterm(0);
    // Without workers it would have ended with 0 before the signal came.
    if (status && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM))
        fail("with only workers left, the wait status was %#x", status);

    say("SIGTERM with a thread in sigwait");
    status = status_after_sigterm(1);
    if (status) fail("with a thread in sigwait, the wait status was %#x", status);
    say("both processes ended");
}
