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
# COLDREAD_FLAGS      more options for `coldread run`
# COLDREAD            the program; by default, the one installed with this file

coldread_beside := $(wildcard $(dir $(lastword $(MAKEFILE_LIST)))../bin/coldread)
coldread_goal := $(.DEFAULT_GOAL)

COLDREAD ?= $(or $(abspath $(coldread_beside)),coldread)
COLDREAD_RESULTS ?= coldread-results

.PHONY: vmtest
vmtest: $(COLDREAD_SCHEDULER)
	$(strip $(COLDREAD) run $(COLDREAD_SCENARIOS) $(addprefix -k ,$(COLDREAD_KERNELS)) \
		$(if $(COLDREAD_SCHEDULER),--scheduler '$(abspath $<)') -o '$(COLDREAD_RESULTS)' \
		$(COLDREAD_FLAGS))

# Wherever this file is included, plain `make` does what it did without it.
.DEFAULT_GOAL := $(coldread_goal)
