# make check-rescue          the aarch64 emulator against qemu; `make test` covers this machine's
# make test-rescue-hosts     real programs that die of SIGILL or refuse, rescued; downloads about 5 GB
# make test-rescue-light     the same for the Jetson, the Phenom, NumPy and MongoDB alone
# make test-rescue-mongodb, test-rescue-tensorflow, test-rescue-jax    one of them
# make bench-translation     times translated AVX code on this processor

RESCUED_ALONE := $(addprefix test-rescue-,mongodb tensorflow jax)

.PHONY: bench-translation check-rescue test-rescue-hosts test-rescue-light $(RESCUED_ALONE)

# With SVE, qemu 7.2 ignores a signal handler's changes to the SIMD registers.
check-rescue:
	CPU=max,sve=off,sme=off scripts/cross-cargo test --release --target $(CROSS_TARGET) \
	    -p keelblas-rescue -- --nocapture

test-rescue-light: HOSTS := jetson phenom numpy mongodb
test-rescue-hosts test-rescue-light: all cross
	c-tests/hosts/check-rescue $(RELEASE) $(CROSS_RELEASE) $(HOSTS)

$(RESCUED_ALONE): test-rescue-%: all
	c-tests/hosts/check-rescue $(RELEASE) $(RELEASE) $*

bench-translation: all
	python3 crates/rescue/bench/translation.py $(RELEASE)/libkeelblas_rescue.so
