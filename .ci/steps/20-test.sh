#!/usr/bin/env bash
source .ci/lib.sh
apt_install g++ binutils valgrind
make_two test
