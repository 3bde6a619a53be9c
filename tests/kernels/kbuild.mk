# Stands in for the kernel's Makefile: the same targets, files and output, with nothing to compile.
KCONFIG_CONFIG ?= .config

tinyconfig defconfig:
	ln -sfn $(CURDIR) $(O)/source
	printf 'CONFIG_BASE="$@"\nCONFIG_CHOICE_Z=y\n' > $(O)/$(KCONFIG_CONFIG)

olddefconfig:
	sed -i '/CONFIG_UNKNOWN\|CONFIG_HIDDEN/d' $(O)/$(KCONFIG_CONFIG)

bzImage: $(O)/arch/x86/boot/bzImage

$(O)/arch/x86/boot/bzImage: image $(O)/.config
	@echo '  CC      init/main.o $(FLAVOUR)'
	@! grep -q CONFIG_FAULT=y $(O)/.config || { echo 'main.c:3: error: a fault'; seq 50; exit 1; }
	@mkdir -p $(@D) $(O)/include/config
	@echo 6.99.0 > $(O)/include/config/kernel.release
	@cp image $@

modules:

modules_install:
	mkdir -p $(INSTALL_MOD_PATH)/lib/modules/6.99.0
	cp disk.ko $(INSTALL_MOD_PATH)/lib/modules/6.99.0
