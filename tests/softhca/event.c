// SPDX-License-Identifier: GPL-2.0
/* Asynchronous events reach consumers in order, from one worker. */
#include "queues.h"

static struct workqueue_struct *event_wq;

static void deliver_pending(struct work_struct *work)
{
	struct shca_notifier *notifier = container_of(work, struct shca_notifier, work);
	unsigned long pending = xchg(&notifier->pending, 0);
	unsigned int type;

	for_each_set_bit(type, &pending, BITS_PER_LONG)
		notifier->deliver(notifier, type);
}

void shca_notifier_init(struct shca_notifier *notifier,
			void (*deliver)(struct shca_notifier *notifier, enum ib_event_type type))
{
	notifier->deliver = deliver;
	INIT_WORK(&notifier->work, deliver_pending);
}

void shca_notify(struct shca_notifier *notifier, enum ib_event_type type)
{
	set_bit(type, &notifier->pending);
	queue_work(event_wq, &notifier->work);
}

void shca_notifier_stop(struct shca_notifier *notifier)
{
	cancel_work_sync(&notifier->work);
}

int shca_events_init(void)
{
	event_wq = alloc_ordered_workqueue("softhca", WQ_MEM_RECLAIM);
	return event_wq ? 0 : -ENOMEM;
}

void shca_events_exit(void)
{
	destroy_workqueue(event_wq);
}
