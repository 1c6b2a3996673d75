// SPDX-License-Identifier: GPL-2.0
/*
 * Divides an HCA's completion vectors among its interfaces, and notices when it dies.
 *
 * No HCA's driver tells which CPU a vector interrupts. But mlx5 and hfi1 give their first
 * vectors to the CPUs of the adapter's NUMA node, so we call these vectors near. mlx4 gives
 * vector N to CPU N, and leaves it to irqbalance or the admin to move them. Only speed depends
 * on this.
 */

#include <linux/rtnetlink.h>

#include "queue/hca.h"

/**
 * struct ipoib_hca_use - one interface's use of its HCA
 * @node: in ipoib_hca_uses
 * @events: the handler for the HCA's events
 * @priv: the interface
 * @near_vectors: how many of the HCA's vectors are near
 * @first_vector: the vector of channel 0; the other channels get the next near ones
 * @failed: the HCA has reported a fatal error
 */
struct ipoib_hca_use {
	struct list_head node;
	struct ib_event_handler events;
	const struct ipoib_dev *priv;
	unsigned int near_vectors;
	unsigned int first_vector;
	bool failed;
};

static LIST_HEAD(ipoib_hca_uses);	/* under RTNL */

unsigned int ipoib_hca_near_cpus(struct ib_device *hca)
{
	int node = ibdev_to_node(hca);

	if (node == NUMA_NO_NODE || !nr_cpus_node(node))
		return num_online_cpus();
	return nr_cpus_node(node);
}

static unsigned int ipoib_vector_of(const struct ipoib_hca_use *use, unsigned int channel)
{
	unsigned int position = channel % use->priv->port->hca->num_comp_vectors;

	if (position >= use->near_vectors)
		return position;
	return (use->first_vector + position) % use->near_vectors;
}

unsigned int ipoib_hca_vector(const struct ipoib_dev *priv, unsigned int channel)
{
	return ipoib_vector_of(priv->hca_use, channel);
}

/*
 * Returns the NUMA node for the memory of @channel, which as a rule is the adapter's node.
 * Returns NUMA_NO_NODE, meaning the node of whichever CPU allocates, if the channel's vector is
 * not one of those near the adapter. It also does so if the adapter's node is unknown or has no
 * memory, since a page pool bound to a node without memory would recycle nothing.
 */
int ipoib_hca_node(const struct ipoib_dev *priv, unsigned int channel)
{
	int node = ibdev_to_node(priv->port->hca);

	if (ipoib_hca_vector(priv, channel) >= priv->hca_use->near_vectors ||
	    node == NUMA_NO_NODE || !node_state(node, N_MEMORY))
		return NUMA_NO_NODE;
	return node;
}

/*
 * Returns whether @priv's HCA has reported a fatal error. After such an error, an HCA does no
 * more DMA. If it recovers, it does so as a new device.
 */
bool ipoib_hca_failed(const struct ipoib_dev *priv)
{
	return READ_ONCE(priv->hca_use->failed);
}

static void ipoib_hca_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct ipoib_hca_use *use = container_of(handler, struct ipoib_hca_use, events);

	if (event->event == IB_EVENT_DEVICE_FATAL)
		WRITE_ONCE(use->failed, true);
}

/* How many channels of other interfaces use a vector, and how many of those are a channel 0 */
struct ipoib_vector_load {
	unsigned int channels;
	unsigned int first_channels;
};

static void ipoib_count_vector_loads(const struct ib_device *hca, struct ipoib_vector_load *loads)
{
	const struct ipoib_hca_use *other;
	unsigned int i;

	list_for_each_entry(other, &ipoib_hca_uses, node) {
		if (other->events.device != hca)
			continue;
		loads[other->first_vector].first_channels++;
		for (i = 0; i < other->priv->nr_channels; i++)
			loads[ipoib_vector_of(other, i)].channels++;
	}
}

/*
 * Sets @use->first_vector, the completion vector of channel 0. All datagrams arrive on that
 * channel, so it gets a vector that the fewest other interfaces use for their channel 0. Among
 * such vectors, we choose so that our channels share vectors with the fewest other channels.
 */
static int ipoib_choose_first_vector(struct ipoib_hca_use *use)
{
	const struct ib_device *hca = use->priv->port->hca;
	struct ipoib_vector_load *loads;
	u64 cost, least = U64_MAX;
	unsigned int i, best = 0;

	loads = kcalloc(hca->num_comp_vectors, sizeof(*loads), GFP_KERNEL);
	if (!loads)
		return -ENOMEM;
	ipoib_count_vector_loads(hca, loads);

	for (use->first_vector = 0; use->first_vector < use->near_vectors; use->first_vector++) {
		cost = (u64)loads[use->first_vector].first_channels << 32;
		for (i = 0; i < use->priv->nr_channels; i++)
			cost += loads[ipoib_vector_of(use, i)].channels;
		if (cost < least) {
			least = cost;
			best = use->first_vector;
		}
	}
	use->first_vector = best;
	kfree(loads);
	return 0;
}

int ipoib_hca_use_create(struct ipoib_dev *priv)
{
	struct ib_device *hca = priv->port->hca;
	struct ipoib_hca_use *use;
	int err;

	ASSERT_RTNL();

	use = kzalloc(sizeof(*use), GFP_KERNEL);
	if (!use)
		return -ENOMEM;
	use->priv = priv;
	use->near_vectors = min_t(unsigned int, ipoib_hca_near_cpus(hca), hca->num_comp_vectors);
	err = ipoib_choose_first_vector(use);
	if (err) {
		kfree(use);
		return err;
	}

	INIT_IB_EVENT_HANDLER(&use->events, hca, ipoib_hca_event);
	ib_register_event_handler(&use->events);
	list_add(&use->node, &ipoib_hca_uses);
	priv->hca_use = use;
	return 0;
}

void ipoib_hca_use_destroy(struct ipoib_dev *priv)
{
	ASSERT_RTNL();

	list_del(&priv->hca_use->node);
	ib_unregister_event_handler(&priv->hca_use->events);
	kfree(priv->hca_use);
}
