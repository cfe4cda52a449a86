# make check-rescue          the aarch64 emulator against qemu; `make test` covers this machine's
# make test-rescue-hosts     real programs that die of SIGILL, rescued; downloads about 3 GB
# make test-rescue-light     the same for the Jetson and the Phenom alone
# make bench-translation     times translated AVX code on this processor

.PHONY: bench-translation check-rescue test-rescue-hosts test-rescue-light

# With SVE, qemu 7.2 ignores a signal handler's changes to the SIMD registers.
check-rescue:
	CPU=max,sve=off,sme=off scripts/cross-cargo test --release --target $(CROSS_TARGET) \
	    -p keelblas-rescue -- --nocapture

test-rescue-light: HOSTS := jetson phenom
test-rescue-hosts test-rescue-light: all cross
	c-tests/hosts/check-rescue $(RELEASE) $(CROSS_RELEASE) $(HOSTS)

bench-translation: all
	python3 crates/rescue/bench/translation.py $(RELEASE)/libkeelblas_rescue.so
