# shellcheck shell=bash
# The outside suites of packaging/check/debian. Each run_NAME works in an empty folder, and prints
# "pass TEST" or "fail TEST" for each of its tests.

# shellcheck disable=SC2034 # for the driver
suites=(numpy scipy r octave gsl eigen hpl)
sources=${cache:?}/debian-sources
# File and part: real and complex products, solves and rank updates.
eigen_tests=(product_large:2 product_trsolve:2 product_trsolve:4 product_syrk:2 product_symm:4 product_trmv:5)

verdict() { # test, command...
    if "${@:2}" >&2; then echo "pass $1"; else echo "fail $1"; fi
}

# The tests of R, GSL and Eigen come only with their sources. apt gets a list of its own for them.
fetch_sources() (
    cd "$sources" || exit
    mkdir -p apt/lists/partial
    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >apt/sources.list
    local own=(-qq -o "Dir::Etc::SourceList=$sources/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$sources/apt/lists" -o "Dir::Cache=$sources/apt" -o APT::Sandbox::User=root)
    apt-get "${own[@]}" update
    apt-get "${own[@]}" source r-base gsl eigen3 >/dev/null
)

prepare_suites() {
    # Without libblas-dev, SciPy would bring in OpenBLAS.
    apt_install libblas3 libblas-dev liblapack3 python3-{numpy,scipy,pytest,hypothesis} r-base-core octave \
        libgsl-dev hpcc g++ dpkg-dev
    [[ ! -e $sources/.complete ]] || return 0
    echo "fetching and building the tests of R, GSL and Eigen" >&2
    mkdir -p "$sources"
    fetch_sources
    touch "$sources/config.h"
    # The BLAS comes first, or GSL's own CBLAS would serve.
    gcc -w -I"$sources" -o "$sources/gsl" "$sources"/gsl-*/cblas/test*.c -Wl,--no-as-needed -l:libblas.so.3 -lgsl -lm
    local test eigen=("$sources"/eigen3-*/)
    for test in "${eigen_tests[@]}"; do
        g++ -w -DEIGEN_USE_BLAS "-DEIGEN_TEST_PART_${test#*:}" -DEIGEN_TEST_MAX_SIZE=320 -I"${eigen[0]}" \
            -o "$sources/$test" "${eigen[0]}/test/${test%:*}.cpp" -l:libblas.so.3
    done
    touch "$sources/.complete"
}

run_pytest() {
    /usr/bin/python3 -m pytest -q -rA -p no:cacheprovider -m 'not slow' --pyargs "$1" | tee output |
        sed -nE 's/^PASSED /pass /p; s/^(FAILED|ERROR) ([^ ]*).*/fail \2/p'
}
run_numpy() { run_pytest numpy.linalg; }
run_scipy() { run_pytest scipy.linalg; }

run_r() {
    local test
    for test in reg-BLAS lapack lm-tests; do
        verdict "$test" R --vanilla --quiet -f "$sources"/r-base-*/tests/"$test.R"
    done
}

# Octave's tests have no names, so each is known by its file and its place there. Octave prints
# ***** before a block, then !!!!! if it fails or ----- if it is skipped.
run_octave() {
    local compiled=(chol det dot eig hess inv lu pinv qr schur sqrtm svd sylvester) name
    for name in "${compiled[@]}"; do
        printf '%s\n' /usr/share/octave/*/etc/tests/libinterp/corefcn/"$name.cc-tst"
    done >files
    printf '%s\n' /usr/share/octave/*/m/linear-algebra/*.m >>files
    octave-cli --no-init-file --eval '
        for file = strsplit(strtrim(fileread("files")), "\n")
            rand("state", 1); randn("state", 1);
            test(file{1}, "verbose", stdout);
            disp(">>>>> done");
        end' | tee output | awk '
        /^(\*\*\*\*\*|>>>>>) / && verdict { print verdict, file, place; verdict = "" }
        /^>>>>> processing / { file = $3; place = 0 }
        /^\*\*\*\*\* (x?test|assert|fail|error|warning)/ { verdict = "pass"; place++ }
        /^!!!!! / { verdict = "fail" }
        /^----- / { verdict = "" }'
}

run_gsl() {
    GSL_TEST_VERBOSE=1 "$sources/gsl" | awk '/^(PASS|FAIL):/ { print tolower(substr($1, 1, 4)), ++count }'
}

run_eigen() {
    local test
    for test in "${eigen_tests[@]}"; do verdict "$test" "$sources/$test" r3 s1; done
}

# Two ranks in a 1 by 2 grid, which talk through shared memory.
run_hpl() {
    sed -E 's/^[0-9]+( +Ps)$/1\1/; s/^[0-9]+( +Qs)$/2\1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
    mpirun --allow-run-as-root --oversubscribe -np 2 --mca pml ob1 --mca btl self,vader \
        --mca oob_tcp_if_include lo hpcc >&2
    verdict two-ranks grep -x CommWorldProcs=2 hpccoutf.txt
    verdict residual grep -E '^\|\|Ax-b.*PASSED' hpccoutf.txt
    verdict all-of-hpcc grep -x Success=1 hpccoutf.txt
}
