# Gives a Makefile a `vmtest` target, which builds a scheduler and tests it with coldread, and
# a `vmhunt` target, which hunts for bugs in it:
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
#
# COLDREAD_HUNT_TIME     how long to hunt on each kernel
# COLDREAD_HUNT_RESULTS  the folder for findings
# COLDREAD_KNOWN         a file that lists the findings that do not fail the target
# COLDREAD_HUNT_FLAGS    more options for `coldread hunt`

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

COLDREAD_HUNT_TIME ?= 10min
COLDREAD_HUNT_RESULTS ?= coldread-hunt

# A finding on one kernel does not stop the hunts on the others.
coldread_hunt = $(COLDREAD) hunt -k $(1) --for $(COLDREAD_HUNT_TIME) \
	$(if $(COLDREAD_SCHEDULER),--scheduler '$(abspath $<)') \
	$(if $(COLDREAD_KNOWN),--known '$(COLDREAD_KNOWN)') \
	-o '$(COLDREAD_HUNT_RESULTS)/$(subst :,-,$(subst /,-,$(subst ..,up,$(1))))' \
	$(COLDREAD_HUNT_FLAGS) || status=$$?;

.PHONY: vmhunt
vmhunt: $(COLDREAD_SCHEDULER)
	$(strip status=0; $(foreach kernel,$(or $(COLDREAD_KERNELS),default),\
		$(call coldread_hunt,$(kernel))) exit $$status)

# Wherever this file is included, plain `make` does what it did without it.
.DEFAULT_GOAL := $(coldread_goal)
