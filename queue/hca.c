// SPDX-License-Identifier: GPL-2.0
/* Shares an HCA's completion vectors out among its interfaces, and notices when it dies. */

#include <linux/rtnetlink.h>

#include "queue/hca.h"

/**
 * struct ipoib_hca_use - one interface's use of its HCA
 * @node: in ipoib_hca_uses
 * @events: the handler for the HCA's events
 * @first_vector: the vector of channel 0; the other channels get the next ones
 * @failed: the HCA has reported a fatal error
 */
struct ipoib_hca_use {
	struct list_head node;
	struct ib_event_handler events;
	unsigned int first_vector;
	bool failed;
};

static LIST_HEAD(ipoib_hca_uses);	/* under RTNL */

unsigned int ipoib_hca_vector(const struct ipoib_dev *priv, unsigned int channel)
{
	return (priv->hca_use->first_vector + channel) % priv->port->hca->num_comp_vectors;
}

/* After a fatal error, an HCA does no more DMA. If it recovers, it does so as a new device. */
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

/*
 * All datagrams arrive on channel 0, so that gets the vector which is the first of the
 * fewest interfaces. Each port starts its search elsewhere, so that their channels
 * do not overlap if there are enough vectors. Returns the vector, or an errno.
 */
static int ipoib_hca_choose_vector(const struct ipoib_dev *priv)
{
	const struct ib_device *hca = priv->port->hca;
	unsigned int i, start, best, count = hca->num_comp_vectors;
	struct ipoib_hca_use *other;
	unsigned int *users;

	users = kcalloc(count, sizeof(*users), GFP_KERNEL);
	if (!users)
		return -ENOMEM;
	list_for_each_entry(other, &ipoib_hca_uses, node)
		if (other->events.device == hca)
			users[other->first_vector]++;

	start = (priv->port->num - 1) * priv->max_channels;
	best = start % count;
	for (i = start; i < start + count; i++)
		if (users[i % count] < users[best])
			best = i % count;
	kfree(users);
	return best;
}

int ipoib_hca_use_create(struct ipoib_dev *priv)
{
	struct ipoib_hca_use *use;
	int vector;

	ASSERT_RTNL();

	vector = ipoib_hca_choose_vector(priv);
	if (vector < 0)
		return vector;
	use = kzalloc(sizeof(*use), GFP_KERNEL);
	if (!use)
		return -ENOMEM;

	use->first_vector = vector;
	INIT_IB_EVENT_HANDLER(&use->events, priv->port->hca, ipoib_hca_event);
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
