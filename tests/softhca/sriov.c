// SPDX-License-Identifier: GPL-2.0
/* Virtual functions as their physical function manages them: settings, and no traffic. */
#include "softhca.h"

struct shca_vf {
	u32 link_state;
	u64 node_guid;
	u64 port_guid;
};

/*
 * rtnetlink asks the bus of an interface's parent how many VFs there are, and
 * the platform bus cannot say. So an HCA with VFs sits on one of these.
 */
struct shca_pf {
	struct device dev;
	u32 nr_vfs;
	struct shca_vf vfs[];	/* under RTNL */
};

static struct shca_pf *to_pf(struct device *dev)
{
	return container_of(dev, struct shca_pf, dev);
}

static int count_vfs(struct device *dev)
{
	return to_pf(dev)->nr_vfs;
}

/* Constant only on kernels that do not write to a bus. */
static typeof(platform_bus_type) pf_bus = {
	.name = "softhca",
	.num_vf = count_vfs,
};

static struct shca_vf *find_vf(struct ib_device *ibdev, int index)
{
	struct shca_pf *pf = to_pf(ibdev->dev.parent);

	return index >= 0 && index < pf->nr_vfs ? &pf->vfs[index] : NULL;
}

static int shca_set_vf_link_state(struct ib_device *ibdev, int index, shca_port_num port,
				  int state)
{
	struct shca_vf *vf = find_vf(ibdev, index);

	if (!vf || state < 0 || state > IFLA_VF_LINK_STATE_DISABLE)
		return -EINVAL;
	vf->link_state = state;
	return 0;
}

static int shca_get_vf_config(struct ib_device *ibdev, int index, shca_port_num port,
			      struct ifla_vf_info *info)
{
	struct shca_vf *vf = find_vf(ibdev, index);

	if (!vf)
		return -EINVAL;
	/* As mlx5 does, leave even the VF's number to the caller. */
	*info = (struct ifla_vf_info){ .linkstate = vf->link_state };
	return 0;
}

/* The figures name the port and the VF, so that a test can tell what was asked. */
static int shca_get_vf_stats(struct ib_device *ibdev, int index, shca_port_num port,
			     struct ifla_vf_stats *stats)
{
	if (!find_vf(ibdev, index))
		return -EINVAL;
	stats->rx_packets = 1000 * port + index;
	stats->tx_packets = 2 * stats->rx_packets;
	return 0;
}

static int shca_get_vf_guid(struct ib_device *ibdev, int index, shca_port_num port,
			    struct ifla_vf_guid *node_guid, struct ifla_vf_guid *port_guid)
{
	struct shca_vf *vf = find_vf(ibdev, index);

	if (!vf)
		return -EINVAL;
	node_guid->guid = vf->node_guid;
	port_guid->guid = vf->port_guid;
	return 0;
}

static int shca_set_vf_guid(struct ib_device *ibdev, int index, shca_port_num port, u64 guid,
			    int type)
{
	struct shca_vf *vf = find_vf(ibdev, index);

	if (vf && type == IFLA_VF_IB_NODE_GUID)
		vf->node_guid = guid;
	else if (vf && type == IFLA_VF_IB_PORT_GUID)
		vf->port_guid = guid;
	else
		return -EINVAL;
	return 0;
}

static const struct ib_device_ops pf_ops = {
	.get_vf_config = shca_get_vf_config,
	.get_vf_guid = shca_get_vf_guid,
	.get_vf_stats = shca_get_vf_stats,
	.set_vf_guid = shca_set_vf_guid,
	.set_vf_link_state = shca_set_vf_link_state,
};

static void release_pf(struct device *dev)
{
	kfree(to_pf(dev));
}

/* The HCA is not yet registered. */
int shca_sriov_enable(struct shca *hca)
{
	struct shca_pf *pf;
	int err;

	if (!hca->opt.vfs)
		return 0;
	pf = kzalloc(struct_size(pf, vfs, hca->opt.vfs), GFP_KERNEL);
	if (!pf)
		return -ENOMEM;

	pf->nr_vfs = hca->opt.vfs;
	pf->dev.bus = &pf_bus;
	pf->dev.parent = &hca->pdev->dev;
	pf->dev.init_name = dev_name(&hca->pdev->dev);
	pf->dev.release = release_pf;
	err = device_register(&pf->dev);
	if (err) {
		put_device(&pf->dev);
		return err;
	}
	hca->pf = &pf->dev;
	ib_set_device_ops(&hca->ibdev, &pf_ops);
	return 0;
}

void shca_sriov_disable(struct shca *hca)
{
	if (hca->pf)
		device_unregister(hca->pf);
}

int shca_sriov_init(void)
{
	return bus_register(&pf_bus);
}

void shca_sriov_exit(void)
{
	bus_unregister(&pf_bus);
}
