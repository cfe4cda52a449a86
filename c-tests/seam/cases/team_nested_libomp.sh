# A host whose BLAS threads with libomp calls dgemm inside a parallel region.
# Each call must be right and stay on its own thread, and calls outside must use the team.
# needs: libomp
# shellcheck shell=bash source=c-tests/seam/support/team.sh
source "$SUPPORT/team.sh"
on_team libomp team_nested.c
