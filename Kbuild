# SPDX-License-Identifier: GPL-2.0
obj-m := ib_ipoib.o

ib_ipoib-y := ipoib_main.o
ib_ipoib-y += ipoib_debugfs.o ipoib_ethtool.o ipoib_genl.o ipoib_params.o
ib_ipoib-y += ipoib_report.o ipoib_rtnl.o ipoib_sysfs.o
ib_ipoib-y += ipoib_link.o ipoib_netdev.o ipoib_rdma_cm.o ipoib_refusal.o
ib_ipoib-y += ipoib_sriov.o ipoib_tx.o
ib_ipoib-y += ipoib_group.o ipoib_hold.o ipoib_lanes.o ipoib_mcast.o
ib_ipoib-y += ipoib_peer.o ipoib_peers.o ipoib_reaper.o
ib_ipoib-y += ipoib_cm.o ipoib_conn.o ipoib_rc.o ipoib_ud.o
ib_ipoib-y += ipoib_path.o ipoib_path_table.o ipoib_sa.o
ib_ipoib-y += ipoib_ah.o ipoib_channel.o ipoib_qp.o ipoib_recvq.o ipoib_sendq.o
ib_ipoib-y += ipoib_mtu.o ipoib_rx.o ipoib_stats.o ipoib_trace.o ipoib_wire.o

ccflags-y += -I$(obj) -I$(src)
CFLAGS_ipoib_main.o := -DIPOIB_VERSION=\"$(file <$(src)/VERSION)\"

# Stable kernels backport freely, so compile a probe for each difference.
quiet_cmd_probe = PROBE   $@
      cmd_probe = mkdir -p $(@D); \
	for probe in $$(sed -n 's/^.ifdef PROBE_//p' $<); do \
		$(CC) $(filter-out -Wp$(comma)%,$(c_flags)) \
			-DPROBE_$$probe -fsyntax-only $< 2>/dev/null && \
		echo "$(pound)define HAVE_$$probe" & \
	done | sort > $@

$(obj)/compat/config.h: $(src)/compat/probe.c FORCE
	$(if $(filter 1,$(shell expr $(VERSION) \* 1000 + $(PATCHLEVEL) \< 6001)), \
		$(error ib_ipoib needs Linux 6.1 or later))
	$(if $(CONFIG_INFINIBAND),,$(error ib_ipoib needs a kernel with CONFIG_INFINIBAND))
	$(if $(CONFIG_PAGE_POOL),,$(error ib_ipoib needs a kernel with CONFIG_PAGE_POOL))
	$(call if_changed,probe)

$(addprefix $(obj)/,$(ib_ipoib-y)): $(obj)/compat/config.h
targets += compat/config.h
