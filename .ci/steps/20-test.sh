#!/usr/bin/env bash
source .ci/lib.sh
apt_install g++ binutils
make_two test
