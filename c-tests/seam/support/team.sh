# shellcheck shell=bash
# Runs a host of this folder whose own BLAS threads with the given OpenMP runtime.
on_team() { # libgomp or libomp, source
  local runtime=(-fopenmp)
  [ "$1" = libgomp ] || runtime+=(-lomp)
  build -shared -fPIC -o blas.so "$SUPPORT/openmp_blas.c" "${runtime[@]}"
  build -DRUNTIME="\"$1\"" -o host "$SUPPORT/$2" ./blas.so "${runtime[@]}"
  LD_PRELOAD=$LIB ./host
}
