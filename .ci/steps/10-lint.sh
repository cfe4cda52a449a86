#!/usr/bin/env bash
# The release build ends on one core, so it shares the machine with the linters.
source .ci/lib.sh
make_two all lint
