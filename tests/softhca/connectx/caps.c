// SPDX-License-Identifier: GPL-2.0
/* What the adapter says it is. Whatever is not set here is off. */
#include "model.h"

#define MELLANOX_OUI	0x0002c9
#define BOARD_ID	"MT_0000000008"

#define SET(field, value) MLX5_SET(cmd_hca_cap, caps, field, value)

/* With the profile's defaults, these are as in published output of "ibv_devinfo -v". */
static void published_caps(const struct shca_options *opt, void *caps)
{
	SET(log_max_qp, 18);
	SET(log_max_qp_sz, ilog2(opt->max_wr));
	SET(log_max_cq, 24);
	SET(log_max_cq_sz, ilog2(opt->max_cqe));
	SET(log_max_srq, 23);
	SET(log_max_srq_sz, ilog2(opt->max_wr));
	SET(log_max_mkey, 24);
	SET(log_max_pd, 24);
	SET(log_max_mcg, 21);
	SET(max_qp_mcg, CX_QPS_PER_GROUP);
	SET(log_max_ra_req_qp, 4);
	SET(log_max_ra_res_qp, 4);
	SET(max_wqe_sz_rq, CX_MAX_RECV_WQE);
	SET(local_ca_ack_delay, 16);
	SET(log_pg_sz, 12);
	SET(pkey_table_size, ilog2(SHCA_MAX_PKEYS / 128));
	SET(pkv, 1);
	SET(qkv, 1);
	SET(xrc, 1);
	SET(block_lb_mc, opt->block_loopback);
	SET(ipoib_basic_offloads, opt->csum);
}

static void guessed_caps(const struct shca_options *opt, void *caps)
{
	SET(max_wqe_sz_sq, opt->max_send_wqe);
	SET(port_type, MLX5_CAP_PORT_TYPE_IB);
	SET(num_ports, 1);
	SET(ib_virt, 1);
	SET(gid_table_size, ilog2(SHCA_GUIDS / 8));
	SET(rc, 1);
	SET(ud, 1);
	SET(set_deth_sqpn, 1);
	SET(log_max_msg, 30);
	SET(stat_rate_support, 0xffff);
	SET(log_max_eq, ilog2(CX_MSIX_VECTORS));
	SET(max_num_eqs, CX_MSIX_VECTORS);
	SET(log_max_eq_sz, 22);
	SET(log_max_klm_list_size, 16);
	SET(log_max_xrcd, 24);
	SET(log_max_rmp, 23);
	SET(bf, 1);
	SET(log_bf_reg_size, 9);
	SET(cqe_version, 1);
	SET(cq_moderation, opt->moderation);
	SET(cq_period_start_from_cqe, 1);
#ifdef HAVE_CQ_PERIOD_MODE_MODIFY
	SET(cq_period_mode_modify, 1);
#endif
	SET(max_qp_cnt, U8_MAX);
	SET(vport_counters, 1);
	SET(driver_version, 1);
	SET(device_frequency_mhz, CX_CLOCK_KHZ / 1000);
	SET(device_frequency_khz, CX_CLOCK_KHZ);

	/* Unlike a real one's. It keeps mlx5_ib from filling a cache with 6,000 memory keys. */
	SET(umr_modify_entity_size_disabled, 1);
}

static void enhanced_caps(const struct shca_options *opt, void *caps)
{
	SET(ipoib_enhanced_offloads, 1);
	SET(log_max_transport_domain, 16);
	SET(log_max_sq, 19);
	SET(log_max_rq, 19);
	SET(log_max_tis, 16);
	SET(log_max_tir, 16);
	SET(log_max_rqt, 16);
	SET(log_max_rqt_size, CX_LOG_MAX_RQT);
	SET(log_max_wq_sz, ilog2(opt->max_wr));
}

static void offload_caps(void *caps)
{
	MLX5_SET(per_protocol_networking_offload_caps, caps, csum_cap, 1);
	MLX5_SET(per_protocol_networking_offload_caps, caps, max_lso_cap, ilog2(SHCA_MAX_MESSAGE));
	MLX5_SET(per_protocol_networking_offload_caps, caps, rss_ind_tbl_cap, CX_LOG_MAX_RQT);
}

static void flow_table_caps(void *caps)
{
	void *receive = MLX5_ADDR_OF(flow_table_nic_cap, caps, flow_table_properties_nic_receive);

	MLX5_SET(flow_table_prop_layout, receive, ft_support, 1);
	MLX5_SET(flow_table_prop_layout, receive, flow_modify_en, 1);
	MLX5_SET(flow_table_prop_layout, receive, modify_root, 1);
	MLX5_SET(flow_table_prop_layout, receive, identified_miss_table_mode, 1);
	MLX5_SET(flow_table_prop_layout, receive, flow_table_modify, 1);
	MLX5_SET(flow_table_prop_layout, receive, log_max_ft_size, 24);
	/* The driver leaves out the namespaces that do not fit. */
	MLX5_SET(flow_table_prop_layout, receive, max_ft_level, U8_MAX);
	MLX5_SET(flow_table_prop_layout, receive, ft_field_support.outer_ip_version, 1);
}

/* The current and the largest values, which bit 0 of op_mod tells apart, are the same. */
int cx_query_hca_cap(struct cx_adapter *cx, void *in, void *out)
{
	void *caps = MLX5_ADDR_OF(query_hca_cap_out, out, capability);
	u32 type = MLX5_GET(query_hca_cap_in, in, op_mod) >> 1;
	const struct shca_options *opt = &cx->hca->opt;

	switch (type) {
	case MLX5_CAP_GENERAL:
		published_caps(opt, caps);
		guessed_caps(opt, caps);
		if (opt->enhanced)
			enhanced_caps(opt, caps);
		return 0;
	case MLX5_CAP_IPOIB_ENHANCED_OFFLOADS:
		offload_caps(caps);
		return 0;
	case MLX5_CAP_FLOW_TABLE:
		flow_table_caps(caps);
		return 0;
	default:
		return cx_refuse(cx, BAD_PARAM_ERR, "capabilities of type %#x", type);
	}
}

int cx_query_adapter(struct cx_adapter *cx, void *in, void *out)
{
	void *adapter = MLX5_ADDR_OF(query_adapter_out, out, query_adapter_struct);

	MLX5_SET(query_adapter_param_block, adapter, ieee_vendor_id, MELLANOX_OUI);
	memcpy(MLX5_ADDR_OF(query_adapter_param_block, adapter, vsd_contd_psid), BOARD_ID,
	       sizeof(BOARD_ID));
	return 0;
}

/* With interface step 1, an SRQ is made by CREATE_RMP and not by CREATE_SRQ. */
int cx_query_issi(struct cx_adapter *cx, void *in, void *out)
{
	MLX5_SET(query_issi_out, out, supported_issi_dw0, BIT(1));
	return 0;
}
