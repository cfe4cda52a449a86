# make test-conformance         every routine against the model, on each instruction set that runs here
# make check-conformance-neon   a sample of the same on an emulated Cortex-A57
# CONFORMANCE_SEED=7 chooses other cases, and CONFORMANCE_EFFORT=10 runs ten times as many.

KEELBLAS_LIBRARY ?= $(LIBRARY)
CONFORMANCE_SETS := portable $(if $(filter aarch64,$(shell uname -m)),neon,sse2 avx avx2 avx512)
# The model is far too slow without optimisation.
CONFORMANCE := -q --release -p keelblas-conformance

.PHONY: test-conformance check-conformance-neon

test-conformance: all
	$(CARGO) test $(CONFORMANCE)
	status=0; for set in $(CONFORMANCE_SETS); do \
	    KEELBLAS_LIBRARY="$(KEELBLAS_LIBRARY)" KEELBLAS_ARCH=$$set $(CARGO) run $(CONFORMANCE) || status=1; \
	done; exit $$status

check-conformance-neon: cross
	KEELBLAS_LIBRARY=$(CROSS_LIBRARY) KEELBLAS_ARCH=neon CONFORMANCE_EFFORT=$${CONFORMANCE_EFFORT:-0.1} \
	    scripts/cross-cargo run $(CONFORMANCE) --target $(CROSS_TARGET)
