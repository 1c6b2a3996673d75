# SPDX-License-Identifier: GPL-2.0

# One line for each layer, from the top. A file may include only headers of its
# own layer and of those below; the lint "layers" reads the order from here.
ib_ipoib-y := ipoib_main.o
ib_ipoib-y += $(addprefix control/,debugfs.o ethtool.o genl.o params.o rtnl.o \
	statistics.o sysfs.o tables.o)
ib_ipoib-y += $(addprefix netdev/,allowance.o announce.o features.o join_diag.o link.o \
	mtu.o netdev.o rdma_cm.o sriov.o tx.o)
ib_ipoib-y += $(addprefix dest/,group.o lanes.o mcast.o peer.o peer_conns.o peer_report.o \
	peer_route.o peer_state.o peer_table.o pending.o promotion.o reaper.o spread.o)
ib_ipoib-y += ipoib_cm.o ipoib_auto.o
ib_ipoib-y += $(addprefix transport/,conn.o conn_handshake.o conn_owner.o datagram.o \
	enhanced.o handover.o provider.o rc.o ud.o watchdog.o)
ib_ipoib-y += $(addprefix sa/,mad.o path.o)
ib_ipoib-y += $(addprefix queue/,ah.o backlog.o channel.o hca.o moderation.o pacing.o poll.o qp.o \
	recvq.o rx.o send_memory.o send_slot.o sendq.o sendq_life.o srq.o)
ib_ipoib-y += $(addprefix packet/,fit.o gso.o headers.o ndisc.o offload.o restore.o wire.o)
ib_ipoib-y += $(addprefix common/,limit.o stats.o trace.o)

# With IPOIB_TRIAL=1, the same sources make a module that loads beside another IPoIB driver.
ifdef IPOIB_TRIAL
obj-m := ipoib_try.o
ipoib_try-y := $(ib_ipoib-y) ipoib_trial.o
ccflags-y += -DIPOIB_TRIAL
else
obj-m := ib_ipoib.o
endif

include $(src)/compat/ofed.mk

ccflags-y += -I$(obj) -I$(src) -idirafter $(src)/compat/include
CFLAGS_ipoib_main.o := -DIPOIB_VERSION=\"$(file <$(src)/VERSION)\"

# An error must be reported where its probe stands, and none may be left out.
PROBE_FLAGS = $(call cc-option,-ftrack-macro-expansion=0,-ferror-limit=0) -fdiagnostics-color=never
quiet_cmd_probe = PROBE   $@
      cmd_probe = mkdir -p $(@D); \
	{ LC_ALL=C $(CC) $(filter-out -Wp$(comma)%,$(c_flags)) $(PROBE_FLAGS) -fsyntax-only $< 2>&1 || :; } | \
		awk -f $(src)/compat/probe.awk $< - >$@

$(obj)/compat/config.h: $(src)/compat/probe.c $(src)/compat/probe.awk FORCE
	$(if $(CONFIG_INFINIBAND),,$(error ib_ipoib needs a kernel with CONFIG_INFINIBAND))
	$(if $(CONFIG_PAGE_POOL),,$(error ib_ipoib needs a kernel with CONFIG_PAGE_POOL))
	$(call if_changed,probe)

$(addprefix $(obj)/,$(ib_ipoib-y) ipoib_trial.o): $(obj)/compat/config.h
targets += compat/config.h
