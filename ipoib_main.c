// SPDX-License-Identifier: GPL-2.0
/* The module, and an interface for each port of each HCA. */

#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_cache.h>

#include "control/control.h"
#include "ipoib_auto.h"
#include "ipoib_trial.h"
#include "netdev/netdev.h"
#include "netdev/rdma_cm.h"
#include "sa/path.h"
#include "transport/provider.h"

/* How many of a port's connections may issue firmware commands at once: to begin, and to end. */
#define IPOIB_MAX_HANDSHAKES	4
#define IPOIB_MAX_TEARDOWNS	2

const char ipoib_version[] = IPOIB_VERSION;
struct ib_sa_client ipoib_sa_client;
struct workqueue_struct *ipoib_wq;
struct workqueue_struct *ipoib_link_wq;

static int ipoib_port_add_parent(struct ipoib_port *port, struct net *net)
{
	struct ipoib_config config = { .connected = ipoib_params.connected };
	int err;

	err = ib_get_cached_pkey(port->hca, port->num, 0, &config.pkey);
	if (err)
		return err;

	ipoib_provider_read_offer(port);

	rtnl_lock();
	ipoib_netdev_make_room(port, &ipoib_rtnl_ops);
	err = ipoib_netdev_create(port, net, &ipoib_rtnl_ops, "ib%d", &config);
	rtnl_unlock();
	return err;
}

static struct ipoib_port *ipoib_port_add(struct ib_device *hca, u32 num, struct net *net)
{
	struct ipoib_port *port;
	int err;

	/* Every send uses one SGE for the IPoIB header, and needs another for the packet. */
	if (hca->attrs.max_send_sge < 2) {
		ibdev_err(hca, "IPoIB needs at least 2 send SGEs\n");
		return ERR_PTR(-EOPNOTSUPP);
	}

	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return ERR_PTR(-ENOMEM);
	port->hca = hca;
	port->num = num;
	ipoib_budget_init(&port->send_budget, ipoib_params.max_send_buffer);
	ipoib_budget_init(&port->receive_budget, ipoib_params.max_receive_buffer);
	mutex_init(&port->cm_lock);
	ipoib_auto_init_port(port);
	INIT_LIST_HEAD(&port->children);
	sema_init(&port->teardown, IPOIB_MAX_TEARDOWNS);

	port->pd = ib_alloc_pd(hca, 0);
	if (IS_ERR(port->pd)) {
		err = PTR_ERR(port->pd);
		goto free_port;
	}
	err = ipoib_paths_create(port);
	if (err)
		goto dealloc_pd;
	err = -ENOMEM;
	port->conn_wq = alloc_workqueue("ipoib_conn", WQ_UNBOUND | WQ_MEM_RECLAIM,
					IPOIB_MAX_HANDSHAKES);
	if (!port->conn_wq)
		goto destroy_paths;
	port->drain_wq = alloc_workqueue("ipoib_drain", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!port->drain_wq)
		goto destroy_conn_wq;
	err = ipoib_port_add_parent(port, net);
	if (err)
		goto destroy_drain_wq;
	return port;

destroy_drain_wq:
	destroy_workqueue(port->drain_wq);
destroy_conn_wq:
	destroy_workqueue(port->conn_wq);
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
	ipoib_provider_wait_detached(port);

	/* A drain ends by cancelling an item of conn_wq, so drain_wq goes first. */
	destroy_workqueue(port->drain_wq);
	destroy_workqueue(port->conn_wq);
	ipoib_paths_destroy(port);
	/* Address handles are destroyed after a grace period, and must be gone before their PD. */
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
		struct net *net = ipoib_port_home(hca, num);

		if (!net || !rdma_protocol_ib(hca, num))
			continue;
		port = ipoib_port_add(hca, num, net);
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

static struct net_device *ipoib_get_net_dev_by_params(struct ib_device *hca, compat_port_num num,
						      u16 pkey, const union ib_gid *gid,
						      const struct sockaddr *addr, void *data)
{
	struct list_head *ports = data;
	struct ipoib_port *port;

	list_for_each_entry(port, ports, node)
		if (port->num == num)
			return ipoib_rdma_cm_find(port, pkey, gid, addr);
	return NULL;
}

static struct ib_client ipoib_client = {
	.name			= IPOIB_NAME,
	.add			= ipoib_add_hca,
	.remove			= ipoib_remove_hca,
	.get_net_dev_by_params	= ipoib_get_net_dev_by_params,
};

static int __init ipoib_module_init(void)
{
	int err = -ENOMEM;

	ipoib_params_adjust();

	ipoib_wq = alloc_workqueue("ipoib", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!ipoib_wq)
		return -ENOMEM;
	/*
	 * These items all wait for RTNL, so one worker would do. But older kernels leave a
	 * workqueue with one worker on its CPUs when the admin changes the workqueues' cpumask.
	 */
	ipoib_link_wq = alloc_workqueue("ipoib_link", WQ_UNBOUND, 2);
	if (!ipoib_link_wq)
		goto destroy_wq;

	err = rtnl_link_register(&ipoib_rtnl_ops);
	if (err)
		goto destroy_link_wq;
	err = ipoib_genl_register();
	if (err)
		goto unregister_link;
	err = ipoib_debugfs_register();
	if (err)
		goto unregister_genl;

	ipoib_trial_begin(&ipoib_client);
	ib_sa_register_client(&ipoib_sa_client);
	err = ib_register_client(&ipoib_client);
	if (err)
		goto unregister_sa;
	return 0;

unregister_sa:
	ib_sa_unregister_client(&ipoib_sa_client);
	ipoib_trial_end();
	ipoib_debugfs_unregister();
unregister_genl:
	ipoib_genl_unregister();
unregister_link:
	rtnl_link_unregister(&ipoib_rtnl_ops);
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
	ipoib_trial_end();
	ipoib_debugfs_unregister();
	ipoib_genl_unregister();
	rtnl_link_unregister(&ipoib_rtnl_ops);
	destroy_workqueue(ipoib_link_wq);
	destroy_workqueue(ipoib_wq);
}

module_init(ipoib_module_init);
module_exit(ipoib_module_exit);

MODULE_DESCRIPTION("IP over InfiniBand, datagram and connected mode");
MODULE_LICENSE("GPL");
MODULE_VERSION(IPOIB_VERSION);
MODULE_ALIAS_RTNL_LINK(IPOIB_NAME);
