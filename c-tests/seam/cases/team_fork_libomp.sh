# A host whose BLAS threads with libomp forks after calls that ran on its OpenMP team.
# The child must compute rightly, on threads, and the parent must go on using the team.
# needs: libomp
# shellcheck shell=bash source=c-tests/seam/support/team.sh
source "$SUPPORT/team.sh"
on_team libomp team_fork.c
