#!/usr/bin/env bash
source .ci/lib.sh
install_cross_tools
make_two check-command check-rescue test-rescue-light
