// SPDX-License-Identifier: GPL-2.0
/* The life of a queue pair: creation, states and destruction. */
#include "user.h"

#define UNSUPPORTED_ATTRS (IB_QP_ALT_PATH | IB_QP_CAP | IB_QP_RATE_LIMIT)

/* rdmavt counts a receive queue afresh only when its last count is below this. */
#define RECOUNT_THRESHOLD	16

/* Under a provider lock with interrupts off, the worst context that real HCAs use. */
static void deliver_event(struct shca_notifier *notifier, enum ib_event_type type)
{
	struct shca_qp *qp = container_of(notifier, struct shca_qp, notifier);
	struct ib_event event = {
		.device = qp->ibqp.device,
		.element.qp = &qp->ibqp,
		.event = type,
	};

	if (!qp->ibqp.event_handler)
		return;
	spin_lock_irq(&qp->rq.lock);
	qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
	spin_unlock_irq(&qp->rq.lock);
}

static u32 allowed_create_flags(const struct shca *hca, enum ib_qp_type type)
{
	u32 allowed = 0;

	if (type == IB_QPT_UD && hca->opt.tso)
		allowed |= IB_QP_CREATE_IPOIB_UD_LSO;
	if (type == IB_QPT_UD && hca->opt.block_loopback)
		allowed |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	if (type == IB_QPT_UD && hca->opt.steering)
		allowed |= IB_QP_CREATE_NETIF_QP;
	return allowed;
}

static int check_init_attr(struct shca_qp *qp, const struct ib_qp_init_attr *init)
{
	const struct shca_options *opt = &qp->hca->opt;
	const struct ib_qp_cap *cap = &init->cap;

	if (init->create_flags & ~allowed_create_flags(qp->hca, init->qp_type))
		return -EOPNOTSUPP;
	if (!init->send_cq || !init->recv_cq)
		return -EINVAL;
	/* The limits are there to test consumers; the MAD layer gets what it needs. */
	if (qp->for_mads)
		return rdma_is_port_valid(&qp->hca->ibdev, init->port_num) ? 0 : -EINVAL;
	if (init->qp_type != IB_QPT_UD && init->qp_type != IB_QPT_RC)
		return -EOPNOTSUPP;
	if (cap->max_send_wr > opt->max_wr || cap->max_send_sge > opt->max_send_sge)
		return -EINVAL;
	if (!init->srq && (cap->max_recv_wr > opt->max_wr || cap->max_recv_sge > opt->max_recv_sge))
		return -EINVAL;
	if (opt->max_inline && cap->max_inline_data > opt->max_inline)
		return -EINVAL;
	if (!shca_send_wqe_fits(qp->hca, init))
		return -EINVAL;
	/* mlx4 takes such QPs from a range of their own, which can run out. */
	if (init->create_flags & IB_QP_CREATE_NETIF_QP && opt->steering == SHCA_STEERING_EXHAUSTED)
		return -ENOMEM;
	return 0;
}

static u32 grant_depth(const struct shca *hca, u32 wanted)
{
	if (!wanted || shca_is_rdmavt(hca))
		return wanted;
	return max(wanted, min_t(u32, roundup_pow_of_two(wanted), hca->opt.max_wr));
}

static void free_rings(struct shca_qp *qp)
{
	kfree(qp->held);
	shca_wq_free(&qp->rq);
	shca_wq_free(&qp->sq);
}

static int alloc_rings(struct shca_qp *qp, struct ib_qp_init_attr *init, bool user)
{
	struct ib_qp_cap cap = init->cap;
	size_t stride;
	int err;

	cap.max_send_wr = grant_depth(qp->hca, cap.max_send_wr);
	cap.max_recv_wr = init->srq ? 0 : grant_depth(qp->hca, cap.max_recv_wr);
	cap.max_recv_sge = init->srq ? 0 : cap.max_recv_sge;
	stride = max_t(size_t, cap.max_send_sge * sizeof(struct ib_sge),
		       min(cap.max_inline_data, qp->hca->opt.max_inline));
	cap.max_inline_data = min_t(size_t, stride, qp->hca->opt.max_inline);
	if (init->create_flags & IB_QP_CREATE_IPOIB_UD_LSO)
		stride += SHCA_MAX_LSO_HEADER;

	err = shca_wq_init(&qp->sq, cap.max_send_wr, cap.max_send_sge,
			   sizeof(struct shca_send_wqe) + stride, user);
	if (err)
		return err;
	err = shca_wq_init_recv(&qp->rq, cap.max_recv_wr, cap.max_recv_sge, user);
	if (!err && init->srq) {
		qp->held = kmalloc(to_shca_srq(init->srq)->rq.stride, GFP_KERNEL);
		err = qp->held ? 0 : -ENOMEM;
	}
	if (err) {
		free_rings(qp);
		return err;
	}
	spin_lock_init(&qp->sq.lock);
	spin_lock_init(&qp->rq.lock);
	qp->max_inline = cap.max_inline_data;
	qp->send_wqe_bytes = shca_send_wqe_bytes(qp->hca, init);
	qp->attr.cap = cap;
	return 0;
}

static enum shca_stat qp_gauge(const struct shca_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_RC ? SHCA_RC_QPS : SHCA_UD_QPS;
}

static void count_resources(struct shca_qp *qp, int change)
{
	shca_add(qp->hca, SHCA_QUEUE_BYTES, change * shca_qp_bytes(qp));
	if (qp->create_flags & IB_QP_CREATE_NETIF_QP)
		shca_add(qp->hca, SHCA_NETIF_QPS, change);
}

static int publish_mad_qp(struct shca_qp *qp, const struct ib_qp_init_attr *init)
{
	struct shca_qp **slot;
	unsigned long flags;
	int err = 0;

	qp->ibqp.qp_num = init->qp_type == IB_QPT_GSI;
	qp->attr.port_num = init->port_num;
	qp->port = &qp->hca->ports[init->port_num - 1];
	slot = &qp->port->mad_qps[qp->ibqp.qp_num];

	flags = shca_lock();
	if (*slot) {
		err = -EBUSY;
	} else {
		*slot = qp;
		to_shca_cq(init->send_cq)->for_mads = true;
		to_shca_cq(init->recv_cq)->for_mads = true;
	}
	shca_unlock(flags);
	return err;
}

static int publish_qp(struct shca_qp *qp)
{
	struct shca *hca = qp->hca;
	int err = -ENOMEM;

	if (atomic_inc_return(&hca->nr_qps) <= hca->opt.max_qp)
		err = xa_alloc_irq(&hca->qps, &qp->ibqp.qp_num, qp,
				   XA_LIMIT(hca->opt.first_qpn, IB_MULTICAST_QPN - 1), GFP_KERNEL);
	if (err)
		atomic_dec(&hca->nr_qps);
	else
		shca_inc(hca, qp_gauge(qp));
	return err;
}

int shca_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct shca *hca = to_shca(ibqp->device);
	struct shca_qp *qp = to_shca_qp(ibqp);
	int err;

	qp->hca = hca;
	qp->port = &hca->ports[0];
	qp->create_flags = init->create_flags;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->for_mads = init->qp_type == IB_QPT_SMI || init->qp_type == IB_QPT_GSI;
	qp->excused = udata;
	INIT_LIST_HEAD(&qp->turn);
	shca_timer_init(&qp->timer, shca_rc_timeout);
	shca_job_init(&qp->job, shca_qp_run);
	shca_notifier_init(&qp->notifier, deliver_event);

	err = shca_verb_enter(hca, SHCA_VERB_CREATE_QP) ?: check_init_attr(qp, init) ?:
	      alloc_rings(qp, init, udata);
	if (err)
		return err;

	if (udata)
		err = shca_user_share_qp(qp, udata);
	if (!err)
		err = qp->for_mads ? publish_mad_qp(qp, init) : publish_qp(qp);
	if (err) {
		free_rings(qp);
		return err;
	}
	count_resources(qp, 1);
	init->cap = qp->attr.cap;
	return 0;
}

static u32 receives_posted(const struct shca_qp *qp)
{
	return shca_wq_head(&qp->rq) - qp->rq.tail;
}

static void remember_receives(struct shca_qp *qp)
{
	if (shca_qp_receives(qp))
		qp->stale_count = receives_posted(qp);
}

/*
 * On rdmavt the count of posted receives survives a flush and a reset. If
 * fewer are posted now, an arrival can take an old entry and its freed buffer.
 */
static void check_stale_count(struct shca_qp *qp)
{
	if (qp->hca->opt.stale_count && !qp->for_mads && !qp->excused &&
	    qp->stale_count >= RECOUNT_THRESHOLD && receives_posted(qp) < qp->stale_count)
		shca_violation(qp->hca, "QP %u is reused with %u receives, but last had %u",
			       qp->ibqp.qp_num, receives_posted(qp), qp->stale_count);
}

/* Returns whether the consumer is due a last-WQE event. */
static bool enter_error(struct shca_qp *qp)
{
	if (qp->attr.qp_state == IB_QPS_ERR)
		return false;

	remember_receives(qp);
	/* Either the engine sees a new receive, or its poster sees the state. */
	smp_store_mb(qp->attr.qp_state, IB_QPS_ERR);
	shca_timer_stop(&qp->timer);
	shca_wire_leave(qp);
	shca_job_schedule(&qp->job);

	if (!qp->ibqp.srq)
		return false;
	/* The event says that the last completion is in the CQ. */
	shca_flush_held_recv(qp);
	if (qp->hca->opt.last_wqe == SHCA_LAST_WQE_NEVER || qp->hca->fatal) {
		qp->excused = true;
		return false;
	}
	return true;
}

void shca_qp_fail(struct shca_qp *qp)
{
	lockdep_assert_held(&shca_fabric_lock);

	if (qp->attr.qp_state == IB_QPS_RESET || qp->attr.qp_state == IB_QPS_ERR)
		return;
	if (!qp->for_mads)
		shca_inc(qp->hca, SHCA_QP_ERRORS);
	if (enter_error(qp))
		shca_notify(&qp->notifier, IB_EVENT_QP_LAST_WQE_REACHED);
}

static void enter_reset(struct shca_qp *qp, const char *how)
{
	u32 unpolled;

	remember_receives(qp);
	WRITE_ONCE(qp->attr.qp_state, IB_QPS_RESET);
	shca_timer_stop(&qp->timer);
	shca_job_cancel(&qp->job);
	shca_wire_leave(qp);
	shca_drop_held_recv(qp);

	unpolled = shca_cq_disown(to_shca_cq(qp->ibqp.send_cq), qp);
	unpolled += shca_cq_disown(to_shca_cq(qp->ibqp.recv_cq), qp);
	if (unpolled && !qp->for_mads && !qp->excused && !qp->hca->fatal)
		shca_violation(qp->hca, "QP %u%s %s with %u unpolled completions", qp->ibqp.qp_num,
			       qp->ibqp.srq ? " on an SRQ" : "", how, unpolled);

	shca_user_fetch(qp);
	shca_wq_reset(&qp->sq);
	shca_wq_reset(&qp->rq);
	qp->rc = (struct shca_rc){ .next = qp->sq.tail, .sent = qp->sq.tail };
	qp->reached_rts = false;
}

static bool values_ok(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct shca *hca = qp->hca;

	return !(mask & IB_QP_PORT && !rdma_is_port_valid(&hca->ibdev, attr->port_num)) &&
	       !(mask & IB_QP_PKEY_INDEX && attr->pkey_index >= hca->opt.pkeys) &&
	       !(mask & IB_QP_AV && shca_check_ah_attr(hca, &attr->ah_attr)) &&
	       !(mask & IB_QP_PATH_MTU && (attr->path_mtu < IB_MTU_256 ||
					   attr->path_mtu > qp->port->link.mtu_cap)) &&
	       !(mask & IB_QP_TIMEOUT && attr->timeout > 31) &&
	       !(mask & IB_QP_MIN_RNR_TIMER && attr->min_rnr_timer > 31) &&
	       !(mask & IB_QP_RETRY_CNT && attr->retry_cnt > 7) &&
	       !(mask & IB_QP_RNR_RETRY && attr->rnr_retry > 7);
}

static void store_values(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_qp_attr *own = &qp->attr;

	if (mask & IB_QP_PORT) {
		own->port_num = attr->port_num;
		qp->port = &qp->hca->ports[attr->port_num - 1];
	}
	if (mask & IB_QP_AV) {
		own->ah_attr = attr->ah_attr;
		own->ah_attr.grh.sgid_attr = NULL;
	}
	if (mask & IB_QP_PKEY_INDEX)
		own->pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		own->qkey = attr->qkey;
	if (mask & IB_QP_ACCESS_FLAGS)
		own->qp_access_flags = attr->qp_access_flags;
	if (mask & IB_QP_PATH_MTU)
		own->path_mtu = attr->path_mtu;
	if (mask & IB_QP_DEST_QPN)
		own->dest_qp_num = attr->dest_qp_num & SHCA_24_BITS;
	if (mask & IB_QP_RQ_PSN)
		own->rq_psn = attr->rq_psn & SHCA_24_BITS;
	if (mask & IB_QP_SQ_PSN)
		own->sq_psn = attr->sq_psn & SHCA_24_BITS;
	if (mask & IB_QP_TIMEOUT)
		own->timeout = attr->timeout;
	if (mask & IB_QP_MIN_RNR_TIMER)
		own->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_RETRY_CNT) {
		own->retry_cnt = attr->retry_cnt;
		qp->rc.retries_left = attr->retry_cnt;
	}
	if (mask & IB_QP_RNR_RETRY) {
		own->rnr_retry = attr->rnr_retry;
		qp->rc.rnr_retries_left = attr->rnr_retry;
	}
}

static int modify(struct shca_qp *qp, const struct ib_qp_attr *attr, int mask, bool *last_wqe)
{
	enum ib_qp_state from = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : qp->attr.qp_state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;

	if (from > IB_QPS_ERR || to > IB_QPS_ERR ||
	    !ib_modify_qp_is_ok(from, to, qp->ibqp.qp_type, mask)) {
		/* The consumer cannot know that its QP has just failed. */
		if (from != IB_QPS_ERR && !qp->excused)
			shca_violation(qp->hca, "QP %u: illegal move from state %d to %d, mask %#x",
				       qp->ibqp.qp_num, from, to, mask);
		return -EINVAL;
	}
	if (to == IB_QPS_SQD || mask & UNSUPPORTED_ATTRS)
		return -EOPNOTSUPP;
	if (from != qp->attr.qp_state || !values_ok(qp, attr, mask))
		return -EINVAL;

	store_values(qp, attr, mask);
	if (to == IB_QPS_RESET) {
		enter_reset(qp, "reset");
	} else if (to == IB_QPS_ERR) {
		*last_wqe = enter_error(qp);
	} else {
		if (to == IB_QPS_RTR)
			check_stale_count(qp);
		/* What was posted in SQE is flushed, not sent. */
		while (from == IB_QPS_SQE && qp->sq.tail != shca_wq_head(&qp->sq))
			shca_complete_send(qp, IB_WC_WR_FLUSH_ERR);
		WRITE_ONCE(qp->attr.qp_state, to);
		qp->reached_rts |= to == IB_QPS_RTS;
	}
	return 0;
}

static bool stops(const struct ib_qp_attr *attr, int mask)
{
	return mask & IB_QP_STATE &&
	       (attr->qp_state == IB_QPS_ERR || attr->qp_state == IB_QPS_RESET);
}

int shca_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	bool last_wqe = false;
	unsigned long flags;
	int err;

	err = shca_verb_enter(qp->hca, SHCA_VERB_MODIFY_QP);
	/* mlx5 pretends that dead firmware has stopped the QP. */
	if (err && !(shca_died_as_mlx5(qp->hca) && stops(attr, mask))) {
		WRITE_ONCE(qp->excused, true);
		return err;
	}

	flags = shca_lock();
	err = modify(qp, attr, mask, &last_wqe);
	shca_unlock(flags);

	if (last_wqe && qp->hca->opt.last_wqe == SHCA_LAST_WQE_INLINE)
		deliver_event(&qp->notifier, IB_EVENT_QP_LAST_WQE_REACHED);
	else if (last_wqe)
		shca_notify(&qp->notifier, IB_EVENT_QP_LAST_WQE_REACHED);
	return err;
}

int shca_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	unsigned long flags;
	int err;

	err = shca_verb_enter(qp->hca, SHCA_VERB_QUERY_QP);
	if (err)
		return err;

	flags = shca_lock();
	*attr = qp->attr;
	shca_unlock(flags);

	attr->cur_qp_state = attr->qp_state;
	*init = (struct ib_qp_init_attr){
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.create_flags = qp->create_flags,
		.port_num = attr->port_num,
	};
	return 0;
}

int shca_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct shca_qp *qp = to_shca_qp(ibqp);
	struct shca *hca = qp->hca;
	unsigned long flags;

	shca_verb_sleep(hca);
	if (!qp->for_mads) {
		xa_erase_irq(&hca->qps, ibqp->qp_num);
		atomic_dec(&hca->nr_qps);
		shca_dec(hca, qp_gauge(qp));
	}

	flags = shca_lock();
	if (qp->for_mads)
		qp->port->mad_qps[ibqp->qp_num] = NULL;
	enter_reset(qp, "destroyed");
	shca_unlock(flags);

	/* An event handler that was still running may have rung the doorbell. */
	shca_notifier_stop(&qp->notifier);
	flags = shca_lock();
	shca_job_cancel(&qp->job);
	shca_unlock(flags);

	count_resources(qp, -1);
	free_rings(qp);
	return 0;
}
