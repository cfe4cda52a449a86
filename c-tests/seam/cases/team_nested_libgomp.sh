# A host whose BLAS threads with libgomp calls dgemm inside a parallel region.
# Each call must be right and stay on its own thread, and calls outside must use the team.
# shellcheck shell=bash source=c-tests/seam/support/team.sh
source "$SUPPORT/team.sh"
on_team libgomp team_nested.c
