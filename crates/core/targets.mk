# make checked              the library with every assertion and overflow check, in target/checked
# make test-core            the core alone: on an executor that shuffles its tasks, and in a model of many cores
# make test-core-valgrind   the same under memcheck
# make test-checked         planted panics, and a sample of the conformance cases, on that library

CHECKED_LIBRARY := target/checked/libkeelblas.so
CORE_UNIT_TESTS := $(CARGO) test -p keelblas-core --lib
CORE_CHECKED := $(CARGO) test -p keelblas-core --profile checked

.PHONY: checked test-core test-core-valgrind test-checked

test: test-core test-checked

checked:
	$(CARGO) build --profile checked -p keelblas --features planted-panic

test-core: checked
	$(CORE_UNIT_TESTS)
	$(CORE_CHECKED) --test same_bits --test scaling

test-core-valgrind: RUNNER := --config "target.'cfg(all())'.runner = 'valgrind --quiet --error-exitcode=99'"
test-core-valgrind: checked
	$(CORE_UNIT_TESTS) $(RUNNER) -- --skip coverage
	$(CORE_CHECKED) --test same_bits $(RUNNER) -- --skip large_decompositions

test-checked: checked
	$(PYTEST) c-tests/checked --library=$(CHECKED_LIBRARY)
	$(MAKE) --no-print-directory -o all test-conformance KEELBLAS_LIBRARY=$(CHECKED_LIBRARY) CONFORMANCE_EFFORT=0.2
