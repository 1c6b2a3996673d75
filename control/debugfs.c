// SPDX-License-Identifier: GPL-2.0
/*
 * The files ipoib/<interface>_mcg and ipoib/<interface>_path, in the format of the
 * in-tree driver. Generic netlink gives the same tables in more detail.
 */

#include <linux/debugfs.h>

#include "control/control.h"
#include "control/tables.h"
#include "netdev/netdev.h"

static struct dentry *ipoib_debugfs_root;

static void ipoib_show_gid(struct seq_file *file, const union ib_gid *gid)
{
	unsigned int i;

	seq_puts(file, "GID: ");
	for (i = 0; i < sizeof(gid->raw); i += 2)
		seq_printf(file, "%x%c", gid->raw[i] << 8 | gid->raw[i + 1],
			   i + 2 < sizeof(gid->raw) ? ':' : '\n');
}

static void ipoib_show_group(struct seq_file *file, const void *data)
{
	const struct ipoib_group_info *info = data;

	ipoib_show_gid(file, &info->mgid);
	seq_printf(file, "  created: %10ld\n  queuelen: %9u\n", info->created,
		   info->pending_packets);
	seq_printf(file, "  complete: %9s\n  send_only: %8s\n\n", str_yes_no(info->mlid),
		   str_yes_no(!info->full_member));
}

static void ipoib_show_path(struct seq_file *file, const void *data)
{
	const struct ipoib_path_info *info = data;

	ipoib_show_gid(file, &info->dgid);
	seq_printf(file, "  complete: %6s\n", str_yes_no(info->dlid));
	if (info->dlid)
		seq_printf(file, "  DLID:     0x%04x\n  SL: %12u\n  rate: %8u.%u Gb/sec\n",
			   info->dlid, info->sl, info->rate_mbps / 1000, info->rate_mbps % 1000);
	seq_putc(file, '\n');
}

static int ipoib_show_table(struct seq_file *file, const struct ipoib_table *table,
			    void (*show)(struct seq_file *file, const void *info))
{
	struct ipoib_snapshot *snap = NULL;
	unsigned int i;

	do {
		snap = ipoib_table_alloc_snapshot(table, snap);
		if (!snap)
			return -ENOMEM;
		table->list(file->private, snap);
	} while (!ipoib_table_finish_snapshot(table, snap));

	for (i = 0; i < snap->count; i++)
		show(file, ipoib_snapshot_entry(snap, i));
	kvfree(snap);
	return 0;
}

static int ipoib_groups_show(struct seq_file *file, void *unused)
{
	return ipoib_show_table(file, &ipoib_groups_table, ipoib_show_group);
}
DEFINE_SHOW_ATTRIBUTE(ipoib_groups);

static int ipoib_paths_show(struct seq_file *file, void *unused)
{
	return ipoib_show_table(file, &ipoib_paths_table, ipoib_show_path);
}
DEFINE_SHOW_ATTRIBUTE(ipoib_paths);

/*
 * Creates the file named after the interface plus @suffix. All network namespaces share the
 * directory, so another interface may have taken that name. Then we create no file, and return
 * NULL.
 */
static struct dentry *ipoib_debugfs_file(struct ipoib_dev *priv, const char *suffix,
					 const struct file_operations *fops)
{
	char name[IFNAMSIZ + sizeof("_path")];
	struct dentry *taken;

	snprintf(name, sizeof(name), "%s%s", priv->netdev->name, suffix);
	taken = debugfs_lookup(name, ipoib_debugfs_root);
	if (IS_ERR_OR_NULL(taken))
		return debugfs_create_file(name, 0444, ipoib_debugfs_root, priv, fops);
	dput(taken);
	return NULL;
}

static void ipoib_debugfs_add(struct ipoib_dev *priv)
{
	priv->groups_file = ipoib_debugfs_file(priv, "_mcg", &ipoib_groups_fops);
	priv->paths_file = ipoib_debugfs_file(priv, "_path", &ipoib_paths_fops);
}

/*
 * Removes @priv's files. debugfs_remove() waits for their readers while we hold RTNL, so a
 * reader must never take RTNL.
 */
static void ipoib_debugfs_del(struct ipoib_dev *priv)
{
	debugfs_remove(priv->groups_file);
	debugfs_remove(priv->paths_file);
	/* NETDEV_UNREGISTER can come more than once. */
	priv->groups_file = NULL;
	priv->paths_file = NULL;
}

static int ipoib_debugfs_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);

	if (!ipoib_netdev_is_ours(netdev))
		return NOTIFY_DONE;

	if (event == NETDEV_UNREGISTER || event == NETDEV_CHANGENAME)
		ipoib_debugfs_del(ipoib_priv(netdev));
	if (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME)
		ipoib_debugfs_add(ipoib_priv(netdev));
	return NOTIFY_OK;
}

static struct notifier_block ipoib_debugfs_notifier = {
	.notifier_call = ipoib_debugfs_event,
};

int __init ipoib_debugfs_register(void)
{
	int err;

	ipoib_debugfs_root = debugfs_create_dir(IPOIB_NAME, NULL);
	err = register_netdevice_notifier(&ipoib_debugfs_notifier);
	if (err)
		debugfs_remove(ipoib_debugfs_root);
	return err;
}

void ipoib_debugfs_unregister(void)
{
	unregister_netdevice_notifier(&ipoib_debugfs_notifier);
	debugfs_remove(ipoib_debugfs_root);
}
