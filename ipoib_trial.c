// SPDX-License-Identifier: GPL-2.0
/*
 * ipoib_try.ko is this driver under other names, so that it can be loaded beside the
 * IPoIB driver that a host runs. It takes a single port. Its interface appears in the
 * network namespace of whoever loads it, where neither udev nor a network manager looks.
 */

#include <linux/module.h>
#include <linux/nsproxy.h>

#include "ipoib_trial.h"

static char ipoib_trial_hca[IB_DEVICE_NAME_MAX];
module_param_string(hca, ipoib_trial_hca, sizeof(ipoib_trial_hca), 0444);
MODULE_PARM_DESC(hca, "The adapter to try");

static unsigned int ipoib_trial_port = 1;
module_param_named(port, ipoib_trial_port, uint, 0444);
MODULE_PARM_DESC(port, "Its port (default 1)");

static char ipoib_trial_capabilities[512];
module_param_string(capabilities, ipoib_trial_capabilities, sizeof(ipoib_trial_capabilities), 0444);
MODULE_PARM_DESC(capabilities, "What the adapter says of itself, to be read");

static struct net *ipoib_trial_net;

void __init ipoib_trial_begin(struct ib_client *client)
{
	/* If the namespace ended before the module, its interfaces would move to the host's. */
	ipoib_trial_net = get_net(current->nsproxy->net_ns);
	/*
	 * rdma_cm asks the RDMA clients which net device a request is for, and takes the
	 * first answer. That must be the running driver's device, so we give no answer.
	 */
	client->get_net_dev_by_params = NULL;
	/* With enhanced datagrams, mlx5 would treat our interface as the running driver's child. */
	ipoib_params.enhanced = false;
}

void ipoib_trial_end(void)
{
	put_net(ipoib_trial_net);
}

/* Reports the HCA's attributes by which the driver sizes its queues and chooses offloads. */
static void ipoib_trial_describe(const struct ib_device_attr *attr)
{
	scnprintf(ipoib_trial_capabilities, sizeof(ipoib_trial_capabilities),
		  "max_qp %d\nmax_qp_wr %d\nmax_send_sge %d\nmax_recv_sge %d\nmax_cqe %d\n"
		  "max_srq_wr %d\nmax_srq_sge %d\nlocal_ca_ack_delay %u\n"
		  "ud_ip_csum %d\nud_tso %d\nblock_multicast_loopback %d\nvirtual_function %d",
		  attr->max_qp, attr->max_qp_wr, attr->max_send_sge, attr->max_recv_sge,
		  attr->max_cqe, attr->max_srq_wr, attr->max_srq_sge, attr->local_ca_ack_delay,
		  !!(attr->device_cap_flags & IB_DEVICE_UD_IP_CSUM),
		  !!(attr->kernel_cap_flags & IBK_UD_TSO),
		  !!(attr->kernel_cap_flags & IBK_BLOCK_MULTICAST_LOOPBACK),
		  !!(attr->kernel_cap_flags & IBK_VIRTUAL_FUNCTION));
}

struct net *ipoib_port_home(struct ib_device *hca, u32 num)
{
	if (strcmp(dev_name(&hca->dev), ipoib_trial_hca) || num != ipoib_trial_port)
		return NULL;
	ipoib_trial_describe(&hca->attrs);
	return ipoib_trial_net;
}
