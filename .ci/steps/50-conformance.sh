#!/usr/bin/env bash
# The NEON kernels against the model. `make test` covers the sets that run natively.
set -euo pipefail
source .ci/lib.sh

install_cross_tools
make check-conformance-neon
