# Every target installs the packages it needs, then builds with meson.
SCENARIO ?= noisy-neighbour
KERNEL ?=
# Globs that choose tests by name, such as TESTS='vm/core/*'.
TESTS ?=
# The roots for test-hosts, such as HOSTS=debian-13; all of them if empty.
HOSTS ?=
TEST_KERNELS := default debian:6.1 debian:6.12 debian:6.18 debian:7.3

# Passed to the shell through the environment, so that any character in them stays text.
export SCENARIO KERNEL

# The tests in VMs run even if a unit test has failed.
run-tests = set -f; build/sanitized/tests/unit-tests $(1) $(TESTS); unit=$$?; \
	[ $$unit -le 1 ] && build/tests/vm-tests $(1) $(TESTS) && exit $$unit

.PHONY: all run test test-all test-hosts bench lint clean test-programs test-kernels built-kernel
.NOTPARALLEL:

all: setup-run build/build.ninja
	ninja -C build

run: all
	build/coldread run "$$SCENARIO" $${KERNEL:+-k "$$KERNEL"}

test: test-programs test-kernels
	$(call run-tests)

test-all: built-kernel test-programs test-kernels build/fuzz/build.ninja
	ninja -C build/fuzz tests/fuzz/fuzzer
	build/coldread kernel build apt:linux-source-6.12 --name lockdep --config lockdep
	$(call run-tests,--slow)

test-hosts: setup-test-hosts
	set -f; TESTS='$(TESTS)' tests/hosts/run $(HOSTS)

bench: built-kernel test-programs test-kernels
	ninja -C build tests/bench-tests
	set -f; build/tests/bench-tests --slow -j 1 $(TESTS)

lint: setup-run setup-lint build/tests/configured
	ninja -C build
	.ci/lint

clean:
	rm -rf build

setup-%:
	@.setup/install $*

build/build.ninja:
	meson setup build

# Development builds have the tests, and treat warnings as errors.
build/tests/configured: | build/build.ninja
	meson setup --reconfigure build -Dtests=true -Dwerror=true
	touch $@

build/sanitized/build.ninja:
	meson setup build/sanitized -Dtests=true -Doptimization=1 -Db_sanitize=address,undefined \
		-Dc_args=-fno-sanitize-recover=all

build/fuzz/build.ninja:
	CC=clang meson setup build/fuzz -Dtests=true -Doptimization=1 -Db_sanitize=address,undefined \
		-Db_lundef=false -Dc_args='-fsanitize=fuzzer-no-link -fno-sanitize-recover=all'

built-kernel: setup-test-all all
	build/coldread kernel build apt:linux-source-6.12 --name small

test-programs: setup-run setup-test build/tests/configured build/sanitized/build.ninja
	ninja -C build all tests/vm-tests
	ninja -C build/sanitized all tests/unit-tests

# 77 means that this host has no source for some; their tests skip, and say so.
test-kernels: all
	build/coldread kernel get $(TEST_KERNELS) || [ $$? = 77 ]

-include runner/dist/dist.mk
-include kernels/matrix.mk
