# Gives a Makefile a `vmtest` target, which builds a scheduler and tests it with coldread:
#
#     COLDREAD_SCHEDULER = scx_mine
#     COLDREAD_KERNELS = debian:6.18 debian:7.3
#     include coldread.mk
#
# COLDREAD_SCHEDULER  a program or a .bpf.o, set before the include; empty for the kernel's own
# COLDREAD_KERNELS    kernel specs; empty for the default one
# COLDREAD_SCENARIOS  files, folders or shipped names; empty for the whole shipped suite
# COLDREAD_RESULTS    the folder for results
# COLDREAD_HISTORY    a folder that keeps every night; the report then says what is new
# COLDREAD_FLAGS      more options for `coldread run`
# COLDREAD            the program; by default, the one installed with this file

coldread_beside := $(wildcard $(dir $(lastword $(MAKEFILE_LIST)))../bin/coldread)
coldread_goal := $(.DEFAULT_GOAL)

COLDREAD ?= $(or $(abspath $(coldread_beside)),coldread)
coldread_now := $(shell date -u +%Y-%m-%dT%H-%M-%S)
COLDREAD_RESULTS ?= $(if $(COLDREAD_HISTORY),$(COLDREAD_HISTORY)/$(coldread_now),coldread-results)

# The report follows a failed run too, but not a mistake in the command line.
coldread_report = ; status=$$?; [ $$status != 2 ] || exit 2; mkdir -p '$(COLDREAD_HISTORY)'; \
	$(COLDREAD) report '$(COLDREAD_RESULTS)' --history '$(COLDREAD_HISTORY)' && exit $$status

.PHONY: vmtest
vmtest: $(COLDREAD_SCHEDULER)
	$(strip $(COLDREAD) run $(COLDREAD_SCENARIOS) $(addprefix -k ,$(COLDREAD_KERNELS)) \
		$(if $(COLDREAD_SCHEDULER),--scheduler '$(abspath $<)') -o '$(COLDREAD_RESULTS)' \
		$(COLDREAD_FLAGS))$(if $(COLDREAD_HISTORY),$(coldread_report))

# Wherever this file is included, plain `make` does what it did without it.
.DEFAULT_GOAL := $(coldread_goal)
