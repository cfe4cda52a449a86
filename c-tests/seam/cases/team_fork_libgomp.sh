# A host whose BLAS threads with libgomp forks after calls that ran on its OpenMP team.
# The child must compute rightly, on threads, and the parent must go on using the team.
# shellcheck shell=bash source=c-tests/seam/support/team.sh
source "$SUPPORT/team.sh"
on_team libgomp team_fork.c
