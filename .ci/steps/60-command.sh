#!/usr/bin/env bash
source .ci/lib.sh
install_cross_tools
make check-command
