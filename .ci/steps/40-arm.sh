#!/usr/bin/env bash
# The aarch64 library, under emulation.
source .ci/lib.sh
install_cross_tools
apt_install llvm
make_two test-jetson check-conformance-neon test-arm-stress-quick test-arm-processors test-arm-abi \
    test-arm-netlib test-arm-disassembly
