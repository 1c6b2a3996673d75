// SPDX-License-Identifier: GPL-2.0
/* The files under /sys/class/net/<interface>/. */

#include <linux/rtnetlink.h>
#include <linux/sched/signal.h>

#include "control/control.h"
#include "netdev/netdev.h"

static struct ipoib_dev *ipoib_from_device(struct device *dev)
{
	return ipoib_priv(to_net_dev(dev));
}

/*
 * Calls @apply under RTNL. Unregistering holds RTNL while it waits for the users
 * of our files, so blocking on RTNL here could deadlock. We restart the system
 * call instead.
 */
static ssize_t ipoib_store(struct device *dev, int (*apply)(struct ipoib_dev *priv, int value),
			   int value, size_t count)
{
	struct ipoib_dev *priv = ipoib_from_device(dev);
	int err = -EPERM;

	if (!rtnl_trylock())
		return restart_syscall();
	if (priv->netdev->reg_state == NETREG_REGISTERED)
		err = apply(priv, value);
	rtnl_unlock();
	if (err)
		return err;
	return count;
}

static ssize_t ipoib_bad_input(struct device *dev, const char *expected)
{
	ipoib_log(ipoib_from_device(dev), "expected %s\n", expected);
	return -EINVAL;
}

static ssize_t mode_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n",
			  READ_ONCE(ipoib_from_device(dev)->connected) ? "connected" : "datagram");
}

static int ipoib_apply_mode(struct ipoib_dev *priv, int connected)
{
	ipoib_netdev_set_mode(priv, connected);
	return 0;
}

static ssize_t mode_store(struct device *dev, struct device_attribute *attr, const char *buf,
			  size_t count)
{
	bool connected = sysfs_streq(buf, "connected");

	if (!connected && !sysfs_streq(buf, "datagram"))
		return ipoib_bad_input(dev, "the mode \"datagram\" or \"connected\"");
	return ipoib_store(dev, ipoib_apply_mode, connected, count);
}
static DEVICE_ATTR_RW(mode);

static ssize_t auto_connect_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(ipoib_from_device(dev)->auto_connect));
}

static int ipoib_apply_auto_connect(struct ipoib_dev *priv, int on)
{
	ipoib_netdev_set_auto_connect(priv, on);
	return 0;
}

static ssize_t auto_connect_store(struct device *dev, struct device_attribute *attr,
				  const char *buf, size_t count)
{
	bool on;

	if (kstrtobool(buf, &on))
		return ipoib_bad_input(dev, "0 or 1 for auto_connect");
	return ipoib_store(dev, ipoib_apply_auto_connect, on, count);
}
static DEVICE_ATTR_RW(auto_connect);

static ssize_t pkey_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "0x%04x\n", READ_ONCE(ipoib_from_device(dev)->pkey));
}
static DEVICE_ATTR_RO(pkey);

static ssize_t umcast_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(ipoib_from_device(dev)->umcast));
}

static int ipoib_apply_umcast(struct ipoib_dev *priv, int umcast)
{
	ipoib_netdev_set_umcast(priv, umcast);
	return 0;
}

/*
 * Parses the number at the start of @buf into @number, and returns false if there is none.
 * Text after the number is ignored, because existing scripts rely on that.
 */
static bool ipoib_parse_number(const char *buf, int *number)
{
	char rest;

	return sscanf(buf, "%i%c", number, &rest) >= 1;
}

static ssize_t umcast_store(struct device *dev, struct device_attribute *attr, const char *buf,
			    size_t count)
{
	bool umcast;
	int number;

	umcast = ipoib_parse_number(buf, &number) && number > 0;
	return ipoib_store(dev, ipoib_apply_umcast, umcast, count);
}
static DEVICE_ATTR_RW(umcast);

static ssize_t parent_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct net_device *parent;
	ssize_t len;

	rcu_read_lock();
	parent = READ_ONCE(ipoib_from_device(dev)->parent);
	len = parent ? sysfs_emit(buf, "%s\n", parent->name) : -ENODEV;
	rcu_read_unlock();
	return len;
}
static DEVICE_ATTR_RO(parent);

/*
 * Finds a child that was created through sysfs. Scripts name it either by the
 * P_Key that they wrote to create_child, or by that P_Key with the full-membership
 * bit set.
 */
static struct ipoib_dev *ipoib_find_child(struct ipoib_dev *parent, u16 key)
{
	struct ipoib_dev *child;

	list_for_each_entry(child, &parent->port->children, sibling)
		if (child->sysfs_key && (child->sysfs_key == key || child->pkey == key))
			return child;
	return NULL;
}

static int ipoib_create_child(struct ipoib_dev *parent, int pkey)
{
	struct ipoib_config config = {
		.pkey = pkey,
		.sysfs_key = pkey,
		.connected = ipoib_params.connected,
	};
	char name[IFNAMSIZ];

	if (parent->pkey == pkey || ((pkey & IPOIB_PKEY_FULL) && ipoib_find_child(parent, pkey))) {
		ipoib_log(parent, "there is an interface for P_Key %#06x already\n", pkey);
		return -ENOTUNIQ;
	}

	/* Tools expect the name to have the P_Key as they wrote it, full-membership bit or not. */
	snprintf(name, sizeof(name), "%.10s.%04x", parent->netdev->name, (u16)pkey);
	return ipoib_netdev_create(parent->port, dev_net(parent->netdev),
				   parent->netdev->rtnl_link_ops, name, &config);
}

static int ipoib_delete_child(struct ipoib_dev *parent, int pkey)
{
	struct ipoib_dev *child = ipoib_find_child(parent, pkey);

	if (!child)
		return -ENODEV;
	unregister_netdevice(child->netdev);
	return 0;
}

static ssize_t ipoib_store_pkey(struct device *dev, int (*apply)(struct ipoib_dev *priv, int value),
				const char *buf, size_t count)
{
	bool valid;
	int pkey;

	if (!capable(CAP_NET_ADMIN))
		return -EPERM;

	valid = ipoib_parse_number(buf, &pkey) && pkey >= 0 && pkey <= U16_MAX;
	/*
	 * 0x0000 and 0x8000 are not valid P_Keys, so create_child refuses them. delete_child
	 * lets them pass, and then fails with -ENODEV as for any child that does not exist.
	 */
	if (valid && apply == ipoib_create_child)
		valid = pkey & ~IPOIB_PKEY_FULL;
	if (!valid)
		return ipoib_bad_input(dev, "a P_Key from 0x0001 to 0xffff, other than 0x8000");
	return ipoib_store(dev, apply, pkey, count);
}

static ssize_t create_child_store(struct device *dev, struct device_attribute *attr,
				  const char *buf, size_t count)
{
	return ipoib_store_pkey(dev, ipoib_create_child, buf, count);
}
static DEVICE_ATTR_WO(create_child);

static ssize_t delete_child_store(struct device *dev, struct device_attribute *attr,
				  const char *buf, size_t count)
{
	return ipoib_store_pkey(dev, ipoib_delete_child, buf, count);
}
static DEVICE_ATTR_WO(delete_child);

static struct attribute *ipoib_attrs[] = {
	&dev_attr_mode.attr,
	&dev_attr_auto_connect.attr,
	&dev_attr_pkey.attr,
	&dev_attr_umcast.attr,
	&dev_attr_parent.attr,
	&dev_attr_create_child.attr,
	&dev_attr_delete_child.attr,
	NULL
};

static umode_t ipoib_attr_mode(struct kobject *kobj, struct attribute *attr, int index)
{
	bool parent = ipoib_is_parent(ipoib_from_device(kobj_to_dev(kobj)));

	if (attr == &dev_attr_parent.attr)
		return parent ? 0 : attr->mode;
	if (attr == &dev_attr_create_child.attr || attr == &dev_attr_delete_child.attr)
		return parent ? attr->mode : 0;
	return attr->mode;
}

const struct attribute_group ipoib_attr_group = {
	.attrs = ipoib_attrs,
	.is_visible = ipoib_attr_mode,
};
