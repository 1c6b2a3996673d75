// SPDX-License-Identifier: GPL-2.0
/* An HCA from creation to removal, and the verbs that concern it as a whole. */
#include <linux/module.h>

#include "compat/qp.h"
#include "user.h"

#define ACK_DELAY 15	/* 134 ms */

static int shca_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	const struct shca_options *opt = &to_shca(ibdev)->opt;

	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.device_cap_flags = IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID,
		.page_size_cap = PAGE_SIZE,
		.max_qp = opt->max_qp,
		.max_qp_wr = opt->max_wr,
		.max_send_sge = opt->max_send_sge,
		.max_recv_sge = opt->max_recv_sge,
		.max_cq = INT_MAX,
		.max_cqe = opt->max_cqe,
		.max_pd = INT_MAX,
		.max_ah = INT_MAX,
		.max_mr = SHCA_MAX_MRS,
		.max_mr_size = SHCA_MAX_MR_SIZE,
		.max_sge_rd = opt->max_send_sge,
		.max_qp_rd_atom = 16,
		.max_qp_init_rd_atom = 16,
		.max_mcast_grp = opt->max_groups,
		.max_mcast_qp_attach = opt->max_qp,
		.max_total_mcast_qp_attach = INT_MAX,
		.max_pkeys = opt->pkeys,
		.local_ca_ack_delay = ACK_DELAY,
	};
	attr->kernel_cap_flags |= IBK_LOCAL_DMA_LKEY;
	if (opt->srq) {
		attr->max_srq = INT_MAX;
		attr->max_srq_wr = opt->max_wr;
		attr->max_srq_sge = opt->max_srq_sge;
	}
	if (opt->moderation) {
		attr->cq_caps.max_cq_moderation_count = U16_MAX;
		attr->cq_caps.max_cq_moderation_period = SHCA_MAX_MODERATION_US;
	}
	if (opt->csum)
		attr->device_cap_flags |= IB_DEVICE_UD_IP_CSUM;
	if (opt->tso)
		attr->kernel_cap_flags |= IBK_UD_TSO;
	if (opt->block_loopback)
		attr->kernel_cap_flags |= IBK_BLOCK_MULTICAST_LOOPBACK;
	if (opt->steering)
		attr->device_cap_flags |= IB_DEVICE_MANAGED_FLOW_STEERING;
	if (opt->is_vf)
		attr->kernel_cap_flags |= IBK_VIRTUAL_FUNCTION;
	return 0;
}

static int shca_get_port_immutable(struct ib_device *ibdev, shca_port_num num,
				   struct ib_port_immutable *immutable)
{
	immutable->pkey_tbl_len = to_shca(ibdev)->opt.pkeys;
	immutable->gid_tbl_len = SHCA_GUIDS;
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int shca_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct shca *hca = to_shca(pd->device);
	int err = shca_verb_enter(hca, SHCA_VERB_ALLOC_PD);

	if (!err)
		shca_inc(hca, SHCA_PDS);
	return err;
}

static int shca_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	struct shca *hca = to_shca(pd->device);

	shca_verb_sleep(hca);
	shca_dec(hca, SHCA_PDS);
	return 0;
}

static const struct ib_device_ops shca_ops = {
	.owner = THIS_MODULE,

	.alloc_pd = shca_alloc_pd,
	.attach_mcast = shca_attach_mcast,
	.create_ah = shca_create_ah,
	.create_cq = shca_create_cq,
	.create_srq = shca_create_srq,
	.dealloc_pd = shca_dealloc_pd,
	.dereg_mr = shca_dereg_mr,
	.destroy_ah = shca_destroy_ah,
	.destroy_cq = shca_destroy_cq,
	.destroy_srq = shca_destroy_srq,
	.detach_mcast = shca_detach_mcast,
	.get_dma_mr = shca_get_dma_mr,
	.get_port_immutable = shca_get_port_immutable,
	.modify_cq = shca_modify_cq,
	.modify_port = shca_modify_port,
	.modify_qp = shca_modify_qp,
	.modify_srq = shca_modify_srq,
	.poll_cq = shca_poll_cq,
	.post_recv = shca_post_recv,
	.post_send = shca_post_send,
	.post_srq_recv = shca_post_srq_recv,
	.process_mad = shca_process_mad,
	.query_ah = shca_query_ah,
	.query_device = shca_query_device,
	.query_gid = shca_query_gid,
	.query_pkey = shca_query_pkey,
	.query_port = shca_query_port,
	.query_qp = shca_query_qp,
	.query_srq = shca_query_srq,
	.reg_user_mr = shca_reg_user_mr,
	.req_notify_cq = shca_req_notify_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, shca_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, shca_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_pd, shca_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_srq, shca_srq, ibsrq),
	SHCA_QP_OPS,
};

static void release_ports(struct shca *hca)
{
	unsigned long flags = shca_lock();
	int i;

	for (i = 0; i < hca->opt.ports; i++)
		shca_switch_release(&hca->ports[i]);
	shca_unlock(flags);
}

static int claim_ports(struct shca *hca, const u8 *switch_ports)
{
	unsigned long flags = shca_lock();
	struct shca_port *port;
	int i, err = 0;

	for (i = 0; i < hca->opt.ports && !err; i++) {
		port = &hca->ports[i];
		port->hca = hca;
		port->num = i + 1;
		shca_wire_init(&port->wire);
		err = shca_switch_claim(port, switch_ports[i]);
		shca_port_reset(port, shca_guid(hca->ports[0].switch_port, port->num));
	}
	hca->ibdev.node_guid = shca_guid(hca->ports[0].switch_port, 0);
	shca_unlock(flags);
	return err;
}

static int register_device(struct shca *hca)
{
	struct ib_device *ibdev = &hca->ibdev;
	unsigned long flags;
	int i, err;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = hca->opt.ports;
	ibdev->num_comp_vectors = hca->opt.vectors;
	ibdev->local_dma_lkey = SHCA_LKEY;
	ibdev->dev.parent = hca->pf ?: &hca->pdev->dev;
	ib_set_device_ops(ibdev, &shca_ops);
	shca_user_enable(hca);

	err = ib_register_device(ibdev, hca->name,
				 hca->opt.dma == SHCA_DMA_VIRTUAL ? NULL : &hca->pdev->dev);
	if (err)
		return shca_refuse(err, "the RDMA core refused %s: %pe", hca->name, ERR_PTR(err));

	flags = shca_lock();
	hca->registered = true;
	for (i = 0; i < hca->opt.ports; i++)
		shca_switch_set_cable(hca->ports[i].switch_port, true);
	shca_unlock(flags);
	return 0;
}

/* @switch_ports says where to cable each port; 0 is anywhere. */
struct shca *shca_create(const char *name, const struct shca_options *opt, const u8 *switch_ports)
{
	struct shca *hca = ib_alloc_device(shca, ibdev);
	int err = -ENOMEM;

	if (!hca)
		return ERR_PTR(err);
	strscpy(hca->name, name, sizeof(hca->name));
	strscpy(hca->ibdev.node_desc, name, sizeof(hca->ibdev.node_desc));
	hca->opt = *opt;
	xa_init_flags(&hca->qps, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&hca->ahs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&hca->mrs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	hash_init(hca->attachments);
	INIT_LIST_HEAD(&hca->srqs);
	INIT_LIST_HEAD(&hca->rules);
	INIT_LIST_HEAD(&hca->delayed);
	shca_line_init(&hca->line);
	shca_firmware_init(&hca->firmware, opt->verb_delay_us);

	hca->stats = alloc_percpu(struct shca_stats);
	if (!hca->stats)
		goto dealloc;
	err = claim_ports(hca, switch_ports) ?: shca_dma_init(hca);
	if (err)
		goto release_ports;
	err = shca_sriov_enable(hca);
	if (err)
		goto exit_dma;
	err = shca_is_connectx(hca) ? cx_plug(hca) : register_device(hca);
	if (err)
		goto disable_sriov;
	return hca;

disable_sriov:
	shca_sriov_disable(hca);
exit_dma:
	shca_dma_exit(hca);
release_ports:
	release_ports(hca);
	free_percpu(hca->stats);
dealloc:
	ib_dealloc_device(&hca->ibdev);
	return ERR_PTR(err);
}

/* Nothing, not even a leaked QP, may bring the engine back to an HCA that has been freed. */
static void leave_engine(struct shca *hca)
{
	unsigned long qpn, flags = shca_lock();
	struct shca_qp *qp;
	int i;

	for (i = 0; i < hca->opt.ports; i++)
		shca_wire_stop(&hca->ports[i].wire);
	xa_for_each(&hca->qps, qpn, qp) {
		shca_timer_stop(&qp->timer);
		shca_job_cancel(&qp->job);
	}
	shca_unlock(flags);
}

/* The links stay up while consumers let go, so traffic still arrives. */
void shca_destroy(struct shca *hca)
{
	unsigned long flags = shca_lock();

	hca->registered = false;
	hca->leaving = true;
	shca_unlock(flags);
	if (hca->connectx)
		cx_unplug(hca);
	else
		ib_unregister_device(&hca->ibdev);

	release_ports(hca);
	shca_rules_release(hca);
	shca_line_release(&hca->line);
	leave_engine(hca);
	if (hca->connectx)
		cx_free(hca);
	shca_stats_check_leaks(hca);
	shca_sriov_disable(hca);
	shca_dma_exit(hca);
	xa_destroy(&hca->mrs);
	xa_destroy(&hca->ahs);
	xa_destroy(&hca->qps);
	free_percpu(hca->stats);
	ib_dealloc_device(&hca->ibdev);
}
