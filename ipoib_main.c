// SPDX-License-Identifier: GPL-2.0
/* The module: its parameters, and an interface for each port of each HCA. */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "ipoib_controls.h"
#include "ipoib_netdev.h"
#include "ipoib_path.h"

#define IPOIB_MAX_NONSRQ_CONNS	4096
#define IPOIB_MAX_SECONDS	86400

struct ipoib_params ipoib_params __read_mostly = {
	.use_srq		= true,
	.use_extension		= true,
	.send_queue_size	= 128,
	.recv_queue_size	= 256,
	.max_nonsrq_conn_qp	= 128,
	.max_receive_buffer	= 1024,
	.conn_idle_time		= 120,
	.path_refresh_time	= 900,
};

struct ib_sa_client ipoib_sa_client;
struct workqueue_struct *ipoib_wq;
struct workqueue_struct *ipoib_link_wq;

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

static int ipoib_param_set_up_to(const char *value, const struct kernel_param *param,
				 unsigned int max)
{
	int err = param_set_uint_minmax(value, param, 1, max);

	if (err)
		pr_err_ratelimited("%s must be a number from 1 to %u\n", param->name, max);
	return err;
}

static int ipoib_param_set_seconds(const char *value, const struct kernel_param *param)
{
	return ipoib_param_set_up_to(value, param, IPOIB_MAX_SECONDS);
}

static const struct kernel_param_ops ipoib_seconds_ops = {
	.set = ipoib_param_set_seconds,
	.get = param_get_uint,
};

static int ipoib_param_set_mib(const char *value, const struct kernel_param *param)
{
	return ipoib_param_set_up_to(value, param, SZ_1M);
}

static const struct kernel_param_ops ipoib_mib_ops = {
	.set = ipoib_param_set_mib,
	.get = param_get_uint,
};

module_param_cb(mode, &ipoib_mode_ops, NULL, 0444);
MODULE_PARM_DESC(mode, "Mode of new interfaces: datagram (default) or connected");
module_param_named(use_srq, ipoib_params.use_srq, bool, 0444);
MODULE_PARM_DESC(use_srq, "Receive on shared receive queues if the HCA has them (default 1)");
module_param_named(use_extension, ipoib_params.use_extension, bool, 0444);
MODULE_PARM_DESC(use_extension, "Agree on offloads and lanes with peers that can (default 1)");
module_param_named(send_queue_size, ipoib_params.send_queue_size, int, 0444);
MODULE_PARM_DESC(send_queue_size, "Slots in each send ring, 128 to 8192 (default 128)");
module_param_named(recv_queue_size, ipoib_params.recv_queue_size, int, 0444);
MODULE_PARM_DESC(recv_queue_size, "Most buffers in each receive queue, 2 to 8192 (default 256)");
module_param_named(max_nonsrq_conn_qp, ipoib_params.max_nonsrq_conn_qp, int, 0444);
MODULE_PARM_DESC(max_nonsrq_conn_qp,
		 "Without an SRQ, connections that an interface accepts, 0 to 4096 (default 128)");
module_param_cb(max_receive_buffer, &ipoib_mib_ops, &ipoib_params.max_receive_buffer, 0444);
MODULE_PARM_DESC(max_receive_buffer,
		 "Without an SRQ, MiB in all receive rings of an interface (default 1024)");
module_param_cb(conn_idle_time, &ipoib_seconds_ops, &ipoib_params.conn_idle_time, 0644);
MODULE_PARM_DESC(conn_idle_time, "Seconds after which an unused connection ends (default 120)");
module_param_cb(path_refresh_time, &ipoib_seconds_ops, &ipoib_params.path_refresh_time, 0644);
MODULE_PARM_DESC(path_refresh_time, "Seconds after which a path is asked for again (default 900)");

/* Existing configurations rely on these three being adjusted, never refused. */
static void __init ipoib_adjust_params(struct ipoib_params *params)
{
	params->send_queue_size = roundup_pow_of_two(clamp(params->send_queue_size,
							   IPOIB_MIN_SEND_RING, IPOIB_MAX_RING));
	params->recv_queue_size = roundup_pow_of_two(clamp(params->recv_queue_size,
							   IPOIB_MIN_RECV_RING, IPOIB_MAX_RING));
	params->max_nonsrq_conn_qp = clamp(params->max_nonsrq_conn_qp, 0, IPOIB_MAX_NONSRQ_CONNS);
}

static int ipoib_port_add_parent(struct ipoib_port *port)
{
	struct net_device *netdev;
	u16 pkey;
	int err;

	err = ib_get_cached_pkey(port->hca, port->num, 0, &pkey);
	if (err)
		return err;

	netdev = ipoib_netlink_alloc("ib%d");
	if (!netdev)
		return -ENOMEM;
	SET_NETDEV_DEV(netdev, port->hca->dev.parent);
	netdev->dev_port = port->num - 1;
	netdev->dev_id = port->num - 1;

	rtnl_lock();
	err = ipoib_netdev_register(netdev, port, pkey, ipoib_params.connected, 0, NULL);
	rtnl_unlock();
	if (err)
		free_netdev(netdev);
	return err;
}

static struct ipoib_port *ipoib_port_add(struct ib_device *hca, u32 num)
{
	struct ipoib_port *port;
	int err;

	/* One SGE is the header's. */
	if (hca->attrs.max_send_sge < 2) {
		ibdev_err(hca, "IPoIB needs at least 2 send SGEs\n");
		return ERR_PTR(-EOPNOTSUPP);
	}

	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return ERR_PTR(-ENOMEM);
	port->hca = hca;
	port->num = num;
	INIT_LIST_HEAD(&port->children);

	port->pd = ib_alloc_pd(hca, 0);
	if (IS_ERR(port->pd)) {
		err = PTR_ERR(port->pd);
		goto free_port;
	}
	err = ipoib_paths_create(port);
	if (err)
		goto dealloc_pd;
	err = ipoib_port_add_parent(port);
	if (err)
		goto destroy_paths;
	return port;

destroy_paths:
	ipoib_paths_destroy(port);
dealloc_pd:
	ib_dealloc_pd(port->pd);
free_port:
	kfree(port);
	return ERR_PTR(err);
}

static void ipoib_port_remove(struct ipoib_port *port)
{
	rtnl_lock();
	ipoib_netdev_unregister_all(port);
	rtnl_unlock();

	ipoib_paths_destroy(port);
	/* Retired address handles belong to the PD. */
	rcu_barrier();
	ib_dealloc_pd(port->pd);
	kfree(port);
}

static struct ib_client ipoib_client;

static int ipoib_add_hca(struct ib_device *hca)
{
	struct list_head *ports = kmalloc(sizeof(*ports), GFP_KERNEL);
	struct ipoib_port *port;
	unsigned int num;

	if (!ports)
		return -ENOMEM;
	INIT_LIST_HEAD(ports);

	rdma_for_each_port(hca, num) {
		if (!rdma_protocol_ib(hca, num))
			continue;
		port = ipoib_port_add(hca, num);
		if (IS_ERR(port))
			ibdev_err(hca, "no IPoIB interface for port %u: %pe\n", num, port);
		else
			list_add_tail(&port->node, ports);
	}
	ib_set_client_data(hca, &ipoib_client, ports);
	return 0;
}

static void ipoib_remove_hca(struct ib_device *hca, void *data)
{
	struct list_head *ports = data;
	struct ipoib_port *port, *next;

	list_for_each_entry_safe(port, next, ports, node)
		ipoib_port_remove(port);
	kfree(ports);
}

static struct ib_client ipoib_client = {
	.name	= "ipoib",
	.add	= ipoib_add_hca,
	.remove	= ipoib_remove_hca,
};

static int __init ipoib_module_init(void)
{
	int err = -ENOMEM;

	ipoib_adjust_params(&ipoib_params);

	ipoib_wq = alloc_workqueue("ipoib", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!ipoib_wq)
		return -ENOMEM;
	ipoib_link_wq = alloc_ordered_workqueue("ipoib_link", 0);
	if (!ipoib_link_wq)
		goto destroy_wq;

	err = rtnl_link_register(&ipoib_link_ops);
	if (err)
		goto destroy_link_wq;

	ib_sa_register_client(&ipoib_sa_client);
	err = ib_register_client(&ipoib_client);
	if (err)
		goto unregister_sa;
	return 0;

unregister_sa:
	ib_sa_unregister_client(&ipoib_sa_client);
	rtnl_link_unregister(&ipoib_link_ops);
destroy_link_wq:
	destroy_workqueue(ipoib_link_wq);
destroy_wq:
	destroy_workqueue(ipoib_wq);
	return err;
}

static void __exit ipoib_module_exit(void)
{
	ib_unregister_client(&ipoib_client);
	ib_sa_unregister_client(&ipoib_sa_client);
	rtnl_link_unregister(&ipoib_link_ops);
	destroy_workqueue(ipoib_link_wq);
	destroy_workqueue(ipoib_wq);
}

module_init(ipoib_module_init);
module_exit(ipoib_module_exit);

MODULE_DESCRIPTION("IP over InfiniBand, datagram and connected mode");
MODULE_LICENSE("GPL");
MODULE_VERSION(IPOIB_VERSION);
MODULE_ALIAS_RTNL_LINK("ipoib");
