// SPDX-License-Identifier: GPL-2.0
/* ipoib/<interface>_mcg and _path, in the in-tree driver's format. Generic netlink says more. */

#include <linux/debugfs.h>

#include "ipoib_controls.h"
#include "ipoib_netdev.h"
#include "ipoib_report.h"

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
	const struct ipoib_group_row *row = data;

	ipoib_show_gid(file, &row->mgid);
	seq_printf(file, "  created: %10ld\n  queuelen: %9u\n", row->created, row->held_packets);
	seq_printf(file, "  complete: %9s\n  send_only: %8s\n\n", str_yes_no(row->mlid),
		   str_yes_no(!row->full_member));
}

static void ipoib_show_path(struct seq_file *file, const void *data)
{
	const struct ipoib_path_row *row = data;

	ipoib_show_gid(file, &row->dgid);
	seq_printf(file, "  complete: %6s\n", str_yes_no(row->dlid));
	if (row->dlid)
		seq_printf(file, "  DLID:     0x%04x\n  SL: %12u\n  rate: %8u.%u Gb/sec\n",
			   row->dlid, row->sl, row->rate_mbps / 1000, row->rate_mbps % 1000);
	seq_putc(file, '\n');
}

static int ipoib_show_rows(struct seq_file *file, const struct ipoib_report *report,
			   void (*show)(struct seq_file *file, const void *row))
{
	struct ipoib_rows *rows = NULL;
	unsigned int i;

	do {
		rows = ipoib_report_make_room(report, rows);
		if (!rows)
			return -ENOMEM;
		report->list(file->private, rows);
	} while (!ipoib_report_finish(report, rows));

	for (i = 0; i < rows->count; i++)
		show(file, ipoib_rows_at(rows, i));
	kvfree(rows);
	return 0;
}

static int ipoib_groups_show(struct seq_file *file, void *unused)
{
	return ipoib_show_rows(file, &ipoib_groups_report, ipoib_show_group);
}
DEFINE_SHOW_ATTRIBUTE(ipoib_groups);

static int ipoib_paths_show(struct seq_file *file, void *unused)
{
	return ipoib_show_rows(file, &ipoib_paths_report, ipoib_show_path);
}
DEFINE_SHOW_ATTRIBUTE(ipoib_paths);

/* One directory serves all namespaces, so a name can be taken. That is no error. */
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

/* Removing a file waits for its readers, which is why they need no RTNL and take none. */
static int ipoib_debugfs_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct ipoib_dev *priv = netdev_priv(netdev);

	if (!ipoib_netdev_is_ours(netdev))
		return NOTIFY_DONE;

	if (event == NETDEV_UNREGISTER || event == NETDEV_CHANGENAME) {
		debugfs_remove(priv->groups_file);
		debugfs_remove(priv->paths_file);
		priv->groups_file = NULL;
		priv->paths_file = NULL;
	}
	if (event == NETDEV_REGISTER || event == NETDEV_CHANGENAME) {
		priv->groups_file = ipoib_debugfs_file(priv, "_mcg", &ipoib_groups_fops);
		priv->paths_file = ipoib_debugfs_file(priv, "_path", &ipoib_paths_fops);
	}
	return NOTIFY_OK;
}

static struct notifier_block ipoib_debugfs_notifier = {
	.notifier_call = ipoib_debugfs_event,
};

int __init ipoib_debugfs_register(void)
{
	int err;

	ipoib_debugfs_root = debugfs_create_dir("ipoib", NULL);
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
