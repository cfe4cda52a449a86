#!/usr/bin/env bash
source .ci/lib.sh
make_two lint
