# SPDX-License-Identifier: GPL-2.0
# Build against OFED's RDMA stack if the target kernel uses it. OFED_DIR, a
# directory or "none", overrides the search.

ofed := $(shell sh $(src)/compat/ofed-headers $(KERNELRELEASE) '$(OFED_DIR)')
ifneq ($(.SHELLSTATUS),0)
$(error ib_ipoib has no RDMA headers to build against)
endif

ifneq ($(ofed),)
# ccflags-y would come after the kernel's directories.
LINUXINCLUDE := -I$(ofed)/include -I$(ofed)/include/uapi $(LINUXINCLUDE)
ccflags-y += -include $(src)/compat/ofed.h
KBUILD_EXTRA_SYMBOLS += $(ofed)/Module.symvers

# Packages keep their files' dates, so kbuild would miss an update of OFED, and
# give the new symbol versions to old objects. It does notice a new option.
ccflags-y += -DIPOIB_OFED_CHECKSUM=$(firstword $(shell cksum $(ofed)/Module.symvers))
endif
