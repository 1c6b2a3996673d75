// SPDX-License-Identifier: GPL-2.0
/* Module parameters. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/moduleparam.h>

#include "control/control.h"

#define IPOIB_MAX_NONSRQ_CONNS	4096
#define IPOIB_MAX_AUTO_CONNS	4096
#define IPOIB_MAX_SECONDS	86400

struct ipoib_params ipoib_params __read_mostly = {
	.auto_connect		= true,
	.use_srq		= true,
	.use_extension		= true,
	.enhanced		= true,
	.send_queue_size	= 128,
	.recv_queue_size	= 256,
	.max_nonsrq_conn_qp	= 128,
	.max_accepted_conns	= 32768,
	.max_opened_conns	= 4096,
	.max_auto_conns		= 64,
	.auto_connect_rate	= 4096,
	.max_peers		= 32768,
	.max_groups		= 1024,
	.max_paths		= 16384,
	.max_container_children	= 16,
	.max_receive_buffer	= 1024,
	.max_send_buffer	= 64,
	.conn_idle_time		= 120,
	.path_refresh_time	= 900,
};

static int ipoib_param_set_mode(const char *value, const struct kernel_param *param)
{
	if (!sysfs_streq(value, "connected") && !sysfs_streq(value, "datagram")) {
		pr_err("mode must be \"datagram\" or \"connected\"\n");
		return -EINVAL;
	}
	ipoib_params.connected = sysfs_streq(value, "connected");
	return 0;
}

static int ipoib_param_get_mode(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", ipoib_params.connected ? "connected" : "datagram");
}

static const struct kernel_param_ops ipoib_mode_ops = {
	.set = ipoib_param_set_mode,
	.get = ipoib_param_get_mode,
};

/*
 * OFED's driver accepts any number for this parameter, and existing configurations may rely on
 * that. So a value that kstrtobool() cannot parse means "yes", and is no error.
 */
static int ipoib_param_set_enhanced(const char *value, const struct kernel_param *param)
{
	if (kstrtobool(value, &ipoib_params.enhanced))
		ipoib_params.enhanced = true;
	return 0;
}

static int ipoib_param_get_enhanced(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%d\n", ipoib_params.enhanced);
}

static const struct kernel_param_ops ipoib_enhanced_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = ipoib_param_set_enhanced,
	.get = ipoib_param_get_enhanced,
};

/* The operations of a parameter that takes a number from 1 to @max */
struct ipoib_range {
	const struct kernel_param_ops ops;
	unsigned int max;
};

static int ipoib_param_set_in_range(const char *value, const struct kernel_param *param)
{
	const struct ipoib_range *range = container_of(param->ops, struct ipoib_range, ops);
	int err = param_set_uint_minmax(value, param, 1, range->max);

	if (err)
		pr_err_ratelimited("%s must be a number from 1 to %u\n", param->name, range->max);
	return err;
}

#define IPOIB_UP_TO(most) { { .set = ipoib_param_set_in_range, .get = param_get_uint }, most }

static const struct ipoib_range ipoib_seconds = IPOIB_UP_TO(IPOIB_MAX_SECONDS);
static const struct ipoib_range ipoib_send_mib = IPOIB_UP_TO(SZ_2K);
static const struct ipoib_range ipoib_auto_conns = IPOIB_UP_TO(IPOIB_MAX_AUTO_CONNS);
static const struct ipoib_range ipoib_amount = IPOIB_UP_TO(SZ_1M);

module_param_cb(mode, &ipoib_mode_ops, NULL, 0444);
MODULE_PARM_DESC(mode, "Mode of new interfaces: datagram (default) or connected");
module_param_named(auto_connect, ipoib_params.auto_connect, bool, 0644);
MODULE_PARM_DESC(auto_connect,
		 "Busy peers get a connection in datagram mode, if the HCA checksums (default 1)");
module_param_named(use_srq, ipoib_params.use_srq, bool, 0444);
MODULE_PARM_DESC(use_srq, "Receive on shared receive queues if the HCA has them (default 1)");
module_param_named(use_extension, ipoib_params.use_extension, bool, 0444);
MODULE_PARM_DESC(use_extension, "Agree on offloads and lanes with peers that can (default 1)");
module_param_cb(ipoib_enhanced, &ipoib_enhanced_ops, NULL, 0444);
MODULE_PARM_DESC(ipoib_enhanced, "Let the HCA's driver carry datagrams if it can (default 1)");
module_param_named(send_queue_size, ipoib_params.send_queue_size, int, 0444);
MODULE_PARM_DESC(send_queue_size, "Slots in the UD send ring, 128 to 8192 (default 128)");
module_param_named(recv_queue_size, ipoib_params.recv_queue_size, int, 0444);
MODULE_PARM_DESC(recv_queue_size, "Most buffers in each receive queue, 2 to 8192 (default 256)");
module_param_named(max_nonsrq_conn_qp, ipoib_params.max_nonsrq_conn_qp, int, 0444);
MODULE_PARM_DESC(max_nonsrq_conn_qp,
		 "Without an SRQ, connections that an interface accepts, 0 to 4096 (default 128)");
module_param_cb(max_accepted_conns, &ipoib_amount.ops, &ipoib_params.max_accepted_conns, 0644);
MODULE_PARM_DESC(max_accepted_conns, "Connections that an interface accepts (default 32768)");
module_param_cb(max_opened_conns, &ipoib_amount.ops, &ipoib_params.max_opened_conns, 0644);
MODULE_PARM_DESC(max_opened_conns, "Connections that an interface opens (default 4096)");
module_param_cb(max_auto_conns, &ipoib_auto_conns.ops, &ipoib_params.max_auto_conns, 0644);
MODULE_PARM_DESC(max_auto_conns, "Automatic connections of a port, each way (default 64)");
module_param_cb(auto_connect_rate, &ipoib_amount.ops, &ipoib_params.auto_connect_rate, 0644);
MODULE_PARM_DESC(auto_connect_rate, "KiB in a second that make a peer busy (default 4096)");
module_param_cb(max_peers, &ipoib_amount.ops, &ipoib_params.max_peers, 0644);
MODULE_PARM_DESC(max_peers, "Link addresses that an interface keeps track of (default 32768)");
module_param_cb(max_groups, &ipoib_amount.ops, &ipoib_params.max_groups, 0444);
MODULE_PARM_DESC(max_groups, "Multicast groups that an interface only sends to (default 1024)");
module_param_cb(max_paths, &ipoib_amount.ops, &ipoib_params.max_paths, 0444);
MODULE_PARM_DESC(max_paths, "Paths that a port keeps in its cache (default 16384)");
module_param_cb(max_container_children, &ipoib_amount.ops, &ipoib_params.max_container_children,
		0444);
MODULE_PARM_DESC(max_container_children, "Children of a port that containers make (default 16)");
module_param_cb(max_receive_buffer, &ipoib_amount.ops, &ipoib_params.max_receive_buffer, 0444);
MODULE_PARM_DESC(max_receive_buffer,
		 "MiB of receive buffers for a port's connections (default 1024)");
module_param_cb(max_send_buffer, &ipoib_send_mib.ops, &ipoib_params.max_send_buffer, 0444);
MODULE_PARM_DESC(max_send_buffer, "MiB of outgoing packets that a port holds (default 64)");
module_param_cb(conn_idle_time, &ipoib_seconds.ops, &ipoib_params.conn_idle_time, 0644);
MODULE_PARM_DESC(conn_idle_time, "Seconds after which an unused connection ends (default 120)");
module_param_cb(path_refresh_time, &ipoib_seconds.ops, &ipoib_params.path_refresh_time, 0644);
MODULE_PARM_DESC(path_refresh_time, "Seconds after which a path is asked for again (default 900)");

static int ipoib_param_ignore(const char *value, const struct kernel_param *param)
{
	return 0;
}

static int ipoib_param_get_off(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "0\n");
}

static const struct kernel_param_ops ipoib_ignored_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = ipoib_param_ignore,
	.get = ipoib_param_get_off,
};

/*
 * The in-tree driver or OFED has these parameters. We accept and ignore them,
 * because existing configurations and scripts set them.
 */
module_param_cb(debug_level, &ipoib_ignored_ops, NULL, 0644);
MODULE_PARM_DESC(debug_level, "Ignored; use the ipoib trace events");
module_param_cb(mcast_debug_level, &ipoib_ignored_ops, NULL, 0644);
MODULE_PARM_DESC(mcast_debug_level, "Ignored; use the ipoib trace events");
module_param_cb(data_debug_level, &ipoib_ignored_ops, NULL, 0644);
MODULE_PARM_DESC(data_debug_level, "Ignored; use the ipoib trace events");
module_param_cb(cm_data_debug_level, &ipoib_ignored_ops, NULL, 0644);
MODULE_PARM_DESC(cm_data_debug_level, "Ignored; use the ipoib trace events");

/*
 * Clamps the queue sizes and max_nonsrq_conn_qp, and rounds the sizes up to powers of two.
 * Values out of range are not refused, because existing configurations expect them to load.
 */
void __init ipoib_params_adjust(void)
{
	struct ipoib_params *params = &ipoib_params;

	params->send_queue_size = roundup_pow_of_two(clamp(params->send_queue_size,
							   IPOIB_MIN_SEND_RING, IPOIB_MAX_RING));
	params->recv_queue_size = roundup_pow_of_two(clamp(params->recv_queue_size,
							   IPOIB_MIN_RECV_RING, IPOIB_MAX_RING));
	params->max_nonsrq_conn_qp = clamp(params->max_nonsrq_conn_qp, 0, IPOIB_MAX_NONSRQ_CONNS);
}
