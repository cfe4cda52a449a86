# shellcheck shell=bash
# Shared by the steps in .ci/steps, which run from the top of the tree.

apt_get() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" "$@"
}

apt_refresh() {
    apt_get update || echo "some package lists could not be refreshed" >&2
}

# Installs those of the given Debian packages that are missing.
apt_install() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "installing ${missing[*]}"
    # The package lists are refreshed only if they turn out to be absent or stale.
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null 2>&1 && return
    apt_refresh
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# What `make cross` and anything run under qemu need.
install_cross_tools() {
    apt_install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
}

# Makes independent targets two at a time, each one's output kept together.
make_two() {
    make --no-print-directory -j 2 --output-sync=target "$@"
}
