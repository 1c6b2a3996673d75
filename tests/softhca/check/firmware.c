// SPDX-License-Identifier: GPL-2.0
/* What a model of HCA decides: its commands, its limits and sizes, and how it dies. */
#include "rig.h"

#define CALLERS		4
#define COMMAND_US	20000	/* as the test sets it */
#define MAX_DATAGRAM	1000	/* likewise */

struct caller {
	struct work_struct work;
	struct rig *rig;
	ktime_t done;
};

/* For a test that only reads the gauges. */
static void idle(struct rig *rig)
{
}

static void call(struct work_struct *work)
{
	struct caller *caller = container_of(work, struct caller, work);

	rig_state(caller->rig->sender);
	caller->done = ktime_get();
}

static void commands_queue(struct rig *rig)
{
	struct caller callers[CALLERS];
	ktime_t start = ktime_get();
	int i;

	for (i = 0; i < CALLERS; i++) {
		callers[i].rig = rig;
		INIT_WORK_ONSTACK(&callers[i].work, call);
		queue_work(system_long_wq, &callers[i].work);
	}
	for (i = 0; i < CALLERS; i++) {
		flush_work(&callers[i].work);
		destroy_work_on_stack(&callers[i].work);
		CHECK(rig, ktime_us_delta(callers[i].done, start) / COMMAND_US == i + 1);
	}
}

static void datagram_limit(struct rig *rig)
{
	struct ib_ud_wr second = rig->wr;
	struct ib_sge longer = rig->sge;

	rig->sge.length = MAX_DATAGRAM;
	longer.length = MAX_DATAGRAM + 1;
	second.wr.sg_list = &longer;
	rig->wr.wr.next = &second.wr;
	CHECK(rig, rig_send(rig) == -EINVAL && rig->bad_wr == &second.wr);
	rig->wr.wr.next = NULL;
	CHECK(rig, !rig_send(rig));
	CHECK(rig, !rig_wait(rig->send_cq).status && !rig_wait(rig->send_cq).status);
	CHECK(rig, rig_stays_empty(rig->send_cq));
}

static int creation(struct rig *rig, u32 flags, u32 sges)
{
	struct rig_setup setup = { .datagram = true, .create_flags = flags, .send_sges = sges };
	struct ib_qp *qp = rig_create_qp(rig, &setup);

	return IS_ERR(qp) ? PTR_ERR(qp) : ib_destroy_qp(qp);
}

static void mlx4_descriptors(struct rig *rig)
{
	CHECK(rig, !creation(rig, 0, 28) && creation(rig, 0, 29) == -EINVAL);
	CHECK(rig, !creation(rig, IB_QP_CREATE_IPOIB_UD_LSO, 20));
	CHECK(rig, creation(rig, IB_QP_CREATE_IPOIB_UD_LSO, 21) == -EINVAL);
}

static void steering_offered(struct rig *rig)
{
	CHECK(rig, rig->dev->attrs.device_cap_flags & IB_DEVICE_MANAGED_FLOW_STEERING);
}

static void steering_refused(struct rig *rig)
{
	steering_offered(rig);
	CHECK(rig, creation(rig, IB_QP_CREATE_NETIF_QP, 0) == -ENOMEM);
}

static void interrupt_on_vector_3(struct rig *rig)
{
	CHECK(rig, !ib_req_notify_cq(rig->recv_cq, IB_CQ_NEXT_COMP));
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES) && !rig_send(rig) && rig_wait_interrupt(rig));
	CHECK(rig, !rig_wait(rig->send_cq).status && !rig_wait(rig->recv_cq).status);
}

/* One message has arrived and is not polled, and another receive is posted. */
static void before_death(struct rig *rig)
{
	CHECK(rig, !rig_post_recv(rig, 1, RIG_BYTES) && !rig_post_recv(rig, 2, RIG_BYTES));
	CHECK(rig, !rig_send(rig));
	rig_settle();
}

static void after_mlx5_death(struct rig *rig)
{
	struct ib_port_attr port;
	int id;

	CHECK(rig, rig->srq || rig_wait_interrupt(rig));
	CHECK(rig, !ib_req_notify_cq(rig->recv_cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS));
	rig_settle();
	CHECK(rig, rig->interrupts == !rig->srq);

	CHECK(rig, rig_wait(rig->send_cq).status == IB_WC_WR_FLUSH_ERR);
	for (id = 1; !rig->srq && id <= 2; id++) {
		struct ib_wc wc = rig_wait(rig->recv_cq);

		CHECK(rig, wc.status == IB_WC_WR_FLUSH_ERR && wc.wr_id == id);
	}

	CHECK(rig, !rig_move(rig->receiver, IB_QPS_ERR));
	CHECK(rig, rig_stays_empty(rig->recv_cq) && !rig->events);
	CHECK(rig, rig_send(rig) == -EIO && rig_post_recv(rig, 1, RIG_BYTES) == -EIO);
	CHECK(rig, !rig_move(rig->sender, IB_QPS_RESET));
	CHECK(rig, rig_move(rig->sender, IB_QPS_INIT) == -ENOLINK);
	CHECK(rig, creation(rig, 0, 0) == -ENOLINK);
	CHECK(rig, ib_query_port(rig->dev, 1, &port) == -ENOLINK);
}

const struct rig_case rig_firmware_cases[] = {
	CASE(idle, .srq = true),
	CASE(commands_queue),
	CASE(datagram_limit, .datagram = true),
	CASE(mlx4_descriptors, .datagram = true, .create_flags = IB_QP_CREATE_IPOIB_UD_LSO,
	     .send_sges = 5),
	CASE(steering_offered, .datagram = true, .create_flags = IB_QP_CREATE_NETIF_QP),
	CASE(steering_refused),
	CASE(interrupt_on_vector_3, .vector = 3),
	CASE(before_death),
	{ .name = "before_death_srq", .run = before_death, .setup.srq = true },
	CASE(after_mlx5_death),
	{}
};
