#!/usr/bin/env bash
source .ci/lib.sh
install_cross_tools
apt_install pkgconf cmake meson liblapacke-dev g++ gfortran debhelper lintian
make_two static libblas check-packaging deb
