// Forks before and after calls that ran on the OpenMP team, which a child does not inherit.
#include "team.h"

#include <sys/wait.h>
#include <unistd.h>

static void compute_in_child(const char *when) {
    say("%s", when);
    pid_t child = fork();
    if (child < 0) fail("fork: %m");
    if (child == 0) {
        expect_two_cores(product, when);
        _exit(0);
    }
    int status;
    if (waitpid(child, &status, 0) != child) fail("waitpid: %m");
    if (WIFSIGNALED(status)) fail("%s: died of signal %d", when, WTERMSIG(status));
    // The child has given the reason.
    if (status) exit(1);
}

int main(void) {
    int team = start_team();
    compute_in_child("in a child forked before any call");
    expect_on_team(team, "in the parent");
    compute_in_child("in a child forked after calls on the team");
    expect_on_team(team, "in the parent, after the fork");
    say("the children computed, and the parent kept its team");
}
