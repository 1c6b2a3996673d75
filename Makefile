# SPDX-License-Identifier: GPL-2.0
# The front door; Kbuild says what goes into the module. See "make help".

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local

# Not VERSION: kbuild has a variable of that name.
DRIVER_VERSION := $(file <VERSION)
HEADERS = $(or $(wildcard $(KDIR)/include/generated/utsrelease.h), \
	$(error $(KDIR) holds no kernel headers: install them, or set KDIR))
ifeq ($(origin KDIR),file)
RELEASE = $(shell uname -r)
else
RELEASE = $(shell cut -d'"' -f2 $(HEADERS))
endif
FINISHED = build/ib_ipoib.ko
DKMS_NAME = ipoib-cm/$(DRIVER_VERSION)
DKMS_SOURCE = $(DESTDIR)/usr/src/ipoib-cm-$(DRIVER_VERSION)
DKMS_VERSIONS = $(patsubst /var/lib/dkms/ipoib-cm/%/source,%,$(wildcard /var/lib/dkms/ipoib-cm/*/source))
IPOIBCTL = -C tools/ipoibctl O=$(CURDIR)/build/ipoibctl PREFIX=$(PREFIX)
NODE_SCRIPTS = $(addprefix scripts/,check-loadable dracut-module fall-back initramfs-hook \
	place-module refresh-modules)
KMOD_FILES = build/kmod-files
PLACE = DESTDIR=$(DESTDIR) scripts/place-module
# Without the semicolon, make 4.2 would look for a program named "command".
program = $(shell command -v $1;)

# Packages keep their files' dates, so kbuild can miss that the headers are now another kernel's,
# and reuse the objects. Each of them is, or depends on, one of these three files.
define COMPILE
@cmp -s $(HEADERS) build/utsrelease.h || { rm -f compat/config.h ib_ipoib.mod.o .module-common.o && \
	install -D -m 644 $(HEADERS) build/utsrelease.h; }
+$(MAKE) -C $(KDIR) M=$(CURDIR) modules
endef

RUN_OPTIONS = $(addprefix -k ,$(KERNEL)) $(addprefix -p ,$(PROFILE)) $(addprefix -s ,$(SRQ))
BOOT_OPTIONS = $(addprefix -k ,$(KERNEL)) $(addprefix -d ,$(DRIVER))
SEED ?= $(shell date +%s)
TESTS = $(patsubst %,'%',$(T))

.PHONY: modules ipoibctl install uninstall dkms-install dkms-uninstall deb rpm kmod-deb kmod-rpm
.PHONY: uapi finished-module kmod-files can-package-deb can-package-rpm install-source install-ipoibctl
.PHONY: setup demo test test-all test-debug test-arm64 kernels chaos sweep properties fuzz shell bench profile lint
.PHONY: try try-build hardware-build hardware-test clean clean-cache help

modules:
ifneq ($(wildcard $(KDIR)/Makefile),)
	$(COMPILE)
else ifneq ($(origin KDIR),file)
	$(error KDIR=$(KDIR) holds no kernel headers)
else ifneq ($(wildcard $(dir $(KDIR))),)
	$(error The running kernel's headers are missing: install linux-headers-$(shell uname -r))
else
	@echo "The running kernel has no $(dir $(KDIR)): building for the lab's Linux 6.12."
	@tests/lab/setup
	@tests/lab/kbuild 6.12 modules
endif

ipoibctl:
	mkdir -p build/ipoibctl
	$(MAKE) $(IPOIBCTL)

finished-module:
	$(COMPILE)
	scripts/finish-module $(KDIR) ib_ipoib.ko $(FINISHED)

install: ipoibctl finished-module
	scripts/check-loadable $(RELEASE) $(KDIR) $(FINISHED) $(DESTDIR)
	$(MAKE) $(IPOIBCTL) install
	$(PLACE) copy $(RELEASE) $(FINISHED)

uninstall:
	$(MAKE) $(IPOIBCTL) uninstall
	$(PLACE) remove $(RELEASE)

# A failure leaves nothing behind, so it shows the log of a failed build first.
dkms-install: ipoibctl
	$(if $(DESTDIR),$(error DKMS takes no DESTDIR: use install-source))
	@test -e $(HEADERS)
	@test -z "$$(dkms status $(DKMS_NAME))" || \
		{ echo "DKMS already has $(DKMS_NAME): run 'make dkms-uninstall' first" >&2; exit 1; }
	$(MAKE) install-source
	dkms install $(DKMS_NAME) -k $(RELEASE) || { \
		cat /var/lib/dkms/$(DKMS_NAME)/build/make.log >&2 2>/dev/null; \
		dkms remove $(DKMS_NAME) --all; rm -rf $(DKMS_SOURCE); exit 1; }
	$(MAKE) $(IPOIBCTL) install

# The checkout may have moved on since, so this removes every version.
dkms-uninstall:
	$(if $(DESTDIR),$(error DKMS takes no DESTDIR))
	$(if $(DKMS_VERSIONS),,$(error DKMS has no ipoib-cm))
	for version in $(DKMS_VERSIONS); do \
		dkms remove ipoib-cm/$$version --all && rm -rf /usr/src/ipoib-cm-$$version || exit; done
	$(MAKE) $(IPOIBCTL) uninstall

install-source:
	for file in $$(scripts/module-sources); do \
		install -D -m 644 $$file $(DKMS_SOURCE)/$$file || exit; done
	install -D -t $(DKMS_SOURCE)/scripts $(NODE_SCRIPTS) scripts/package-hook
	sed 's/#MODULE_VERSION#/$(DRIVER_VERSION)/' dkms.conf >$(DKMS_SOURCE)/dkms.conf

install-ipoibctl: ipoibctl
	$(MAKE) $(IPOIBCTL) install

# The lab's root has neither the builder's environment nor their user name.
deb:
ifneq ($(call program,dh),)
	scripts/build-deb
else
	@echo "debhelper is not installed: building the package in the lab's Debian 12 root."
	@tests/lab/setup
	@bash -c '. tests/lab/host.sh && builder=$$(scripts/deb-maintainer) && \
		in_root env "DEBEMAIL=$$builder" scripts/build-deb'
endif

rpm:
ifneq ($(call program,rpmbuild),)
	scripts/build-rpm
else
	@echo "rpmbuild is not installed: building the package in the lab's Debian 12 root."
	@tests/lab/setup
	@bash -c '. tests/lab/host.sh && in_root scripts/build-rpm'
endif

# The build host needs only the kernel's headers, so the full check waits for the node.
kmod-files: finished-module
	scripts/stage-kmod $(KMOD_FILES) $(RELEASE) $(KDIR) $(FINISHED) $(NODE_SCRIPTS) scripts/kmod-hook
	scripts/check-loadable $(RELEASE) $(KDIR) $(FINISHED) $(KMOD_FILES)

kmod-deb kmod-rpm: kmod-%: can-package-% kmod-files
	scripts/build-$* $(RELEASE) $(KMOD_FILES)

can-package-deb: PACKAGER = dh
can-package-deb: PACKAGER_FROM = debhelper
can-package-rpm: PACKAGER = rpmbuild
can-package-rpm: PACKAGER_FROM = rpm-build, or on Debian rpm
can-package-deb can-package-rpm:
	$(if $(CROSS_COMPILE),$(error A binary package is for the architecture that builds it: drop CROSS_COMPILE))
	$(if $(call program,$(PACKAGER)),,$(error $(PACKAGER) is missing: install $(PACKAGER_FROM)))

uapi: setup
	@bash -c '. tests/lab/host.sh && in_root scripts/generate-uapi uapi'

setup:
	@tests/lab/setup

demo: setup
	@tests/lab/boot $(BOOT_OPTIONS) -c 1 -q '-icount shift=0,sleep=off' \
		env LAB_CLOCK=instructions $(addprefix PROFILE=,$(PROFILE)) tests/demo

# Whoever chooses tests or their set-up wants all runs that fit.
SETS ?= first $(if $(strip $(T) $(ALL) $(RUN_OPTIONS)),second extra)

test:
	@tests/run $(RUN_OPTIONS) -S '$(SETS)' $(if $(WITH_DEBUG),-D) $(if $(ALL),-a) $(TESTS)

test-all:
	@tests/run -D -S 'first slow'
	@tests/changed run

test-debug:
	@tests/run $(RUN_OPTIONS) -k debug $(if $(ALL),-a) $(TESTS)

test-arm64:
	@tests/arm64

kernels:
	@tests/kernels $(SERIES)

chaos: MINUTES ?= 30
chaos:
	@LAB_PARALLEL=$(PARALLEL) tests/lab/boot -k $(or $(KERNEL),debug) -o build/chaos \
		-t $$((60 * $(MINUTES) + 3600)) -c $(or $(CPUS),2/4) \
		env SEED=$(SEED) MINUTES=$(MINUTES) bash tests/cases/stress/chaos.sh

sweep:
	@tests/run $(RUN_OPTIONS) -D $(if $(ALL),-a) -e SWEEP=all 'stress-sweep-*'

properties:
	@tests/property/run

fuzz: MINUTES ?= 5
fuzz:
	@tests/property/run -S $(SEED) -t $$((10 * $(MINUTES)))

shell:
	@tests/lab/boot $(BOOT_OPTIONS) -i env $(addprefix PROFILE=,$(PROFILE)) \
		$(addprefix SRQ=,$(SRQ)) tests/lab/shell

# Whoever names rows, cells or cases wants only their parts.
PARTS ?= $(or $(strip $(if $(ROWS),costs) $(if $(CELLS),time) $(if $(CASES),faults)),costs time faults)

bench:
	$(if $(filter-out costs time faults,$(PARTS)),$(error PARTS takes costs, time and faults))
	@status=0; for part in $(PARTS:costs=run); do tests/bench/$$part || status=1; done; exit $$status

profile:
	@tests/bench/profile

try:
	@tests/hardware/try

try-build:
	+@rm -rf build/try && KDIR=$(KDIR) tests/hardware/trial-host build build/try

hardware-build: modules
	$(MAKE) -f tests/hardware/tools.mk

hardware-test:
	@tests/hardware/run

lint:
	@tests/lint

clean:
	rm -rf build compat/config.h tests/*/compat/config.h
	find . -name .git -prune -o \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name '.*.o.d' -o -name '.tmp_*' \
		-o -name Module.symvers -o -name modules.order \) -prune -exec rm -rf {} +

clean-cache:
	bash -c '. tests/lab/host.sh && rm -rf "$$CACHE"/{root,oldest,backport,qemu,debug,arm64}-* "$$CACHE"/{ccache,linted,headers}'

help:
	@echo 'make              build ib_ipoib.ko for the running kernel, or for KDIR'
	@echo "make try          as root: try the driver on this host's adapter, beside the running one"
	@echo '                  IT LOADS UNTRIED CODE INTO THE KERNEL: see Documentation/admin/hardware.md'
	@echo 'make try-build    build that in build/try, for hosts with no compiler; KDIR, SIGN_KEY, SIGN_CERT'
	@echo 'make install      build and install it and ipoibctl; KDIR, DESTDIR, PREFIX'
	@echo '    SIGN_KEY=FILE SIGN_CERT=FILE  sign the module, for Secure Boot'
	@echo "    OFED_DIR=DIR|none  OFED's headers; by default they are found if the kernel uses OFED"
	@echo 'make uninstall    remove them, which brings back the previous driver'
	@echo 'make dkms-install, make dkms-uninstall'
	@echo '                  the same through DKMS, which follows kernel updates'
	@echo 'make deb          build the package ipoib-cm-dkms in build/deb; DEBFULLNAME, DEBEMAIL'
	@echo 'make rpm          build the same as an RPM in build/rpm'
	@echo 'make kmod-deb, make kmod-rpm'
	@echo "                  build a binary package for KDIR's kernel, and one of ipoibctl, in"
	@echo '                  build/kmod-deb/RELEASE or build/kmod-rpm/RELEASE; SIGN_KEY, SIGN_CERT, OFED_DIR'
	@echo 'make demo         set up the lab, and compare both drivers in a guest; PROFILE as below'
	@echo 'make test         one run of each quick test, on Linux 6.1 or 6.12'
	@echo '    SETS="first second extra"  also its other runs there; also slow tests, 5.10 and the backport'
	@echo '    T="NAME..."     only these tests; patterns work'
	@echo '    KERNEL=5.10|6.1|6.12|backport|debug|/YOUR/TREE  PROFILE=mellanox|rdmavt|connectx  SRQ=1|0'
	@echo '                    connectx is a model of a ConnectX-5, under the real mlx5 drivers'
	@echo '    ALL=1           every combination of those for every test'
	@echo '    WITH_DEBUG=1    also on the debug kernel, where a test asks for it'
	@echo "make test-all     all that CI can run, also what it leaves out while that is unchanged"
	@echo 'make test-debug   run every test on the debug kernel'
	@echo 'make test-arm64   boot arm64 with 64 KiB pages, and pass traffic'
	@echo "make kernels      build for every series in Debian's archive; SERIES='5.10 6.12'"
	@echo 'make chaos        random faults under traffic, on the debug kernel; SEED, MINUTES=30'
	@echo "    PARALLEL=1      with the guest's CPUs side by side, on Debian 13's QEMU"
	@echo 'make sweep        fail every verb call and allocation in turn'
	@echo 'make properties   test the parsers, ring arithmetic and policies in user space'
	@echo 'make fuzz         fuzz the parsers; SEED, MINUTES=5'
	@echo 'make shell        a prompt in a guest with a working fabric'
	@echo '    KERNEL, PROFILE and SRQ as above; DRIVER=ours|debian'
	@echo "make bench        compare costs and rates with Debian's driver, also in enhanced mode, and veth"
	@echo '    PARTS=costs|time|faults  only packet costs, goodput, or recovery and overload'
	@echo '    ROWS, CELLS, CASES  patterns that choose within those; CASES=scale:* for scale'
	@echo '    CHANNELS=1      costs and overload with one channel, not 16'
	@echo 'make profile      show where the instructions go'
	@echo 'make hardware-build  build the driver and the traffic tools for a two-host run'
	@echo 'make hardware-test   test between two real hosts. SWAPS THEIR DRIVER: see tests/hardware/README.md'
	@echo 'make lint         run the linters, and compile for every kernel with W=1'
	@echo 'make uapi         generate the headers in uapi/ from the netlink specification'
	@echo 'make setup        install QEMU and mmdebstrap, and make the guest root'
	@echo 'make clean        remove what was built in this checkout'
	@echo "make clean-cache  remove the lab's roots, kernels and compiler cache"
