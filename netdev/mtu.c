// SPDX-License-Identifier: GPL-2.0
/*
 * The MTU follows from three inputs: the mode, the broadcast group's MTU, and
 * what the admin asked for. Each event here changes an input, and then applies
 * what ipoib_mtu() makes of them.
 */

#include "dest/peer.h"
#include "netdev/mtu.h"
#include "transport/enhanced.h"
#include "transport/rc.h"

static unsigned int ipoib_mtu(const struct ipoib_dev *priv)
{
	unsigned int limit = priv->connected ? ipoib_rc_max_mtu(priv) : priv->group_mtu;

	return min_not_zero(priv->admin_mtu, limit);
}

/*
 * Returns the largest MTU that an admin may ask for in the current mode. The broadcast group's
 * MTU does not limit it, since that may grow later.
 */
static unsigned int ipoib_max_admin_mtu(const struct ipoib_dev *priv)
{
	return priv->connected ? ipoib_rc_max_mtu(priv) : priv->port_mtu;
}

/*
 * Sets the MTU of an interface that is not yet registered. @mtu is what the admin asked for,
 * or 0 for the largest that the mode allows.
 */
void ipoib_mtu_init(struct ipoib_dev *priv, unsigned int mtu, struct netlink_ext_ack *extack)
{
	/* Not an error: existing configurations give a large MTU first and the mode later. */
	if (mtu > ipoib_max_admin_mtu(priv))
		NL_SET_ERR_MSG_MOD(extack, "MTU lowered to the limit of this mode");

	priv->group_mtu = priv->port_mtu;
	priv->admin_mtu = mtu;
	priv->netdev->mtu = ipoib_mtu(priv);
}

int ipoib_change_mtu(struct net_device *netdev, int mtu)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	unsigned int limit = ipoib_max_admin_mtu(priv);
	int err;

	if (mtu > limit) {
		ipoib_log(priv, "MTU %d is above %u, the limit in %s mode\n", mtu, limit,
			  priv->connected ? "connected" : "datagram");
		return -EINVAL;
	}

	err = ipoib_enhanced_change_mtu(priv, mtu);
	if (err)
		return err;

	/*
	 * Our own calls of netif_set_mtu() come here too. They pass ipoib_mtu(), and
	 * must not be remembered as an admin's request.
	 */
	if (mtu != ipoib_mtu(priv))
		priv->admin_mtu = mtu;
	WRITE_ONCE(netdev->mtu, ipoib_mtu(priv));
	if (priv->enhanced)
		ipoib_peers_reconsider(priv);
	return 0;
}

/*
 * Sets the MTU to the largest that the new mode allows, except that entering datagram mode
 * never raises the MTU.
 */
void ipoib_mtu_mode_changed(struct ipoib_dev *priv)
{
	bool keep = !priv->connected && priv->netdev->mtu < priv->group_mtu;

	priv->admin_mtu = keep ? priv->netdev->mtu : 0;
	netif_set_mtu(priv->netdev, ipoib_mtu(priv));
}

void ipoib_mtu_set_group(struct ipoib_dev *priv, unsigned int group_mtu)
{
	if (group_mtu == priv->group_mtu)
		return;

	/* An admin who asked for exactly the old group's MTU presumably wants the new group's. */
	if (!priv->connected && priv->admin_mtu == priv->group_mtu)
		priv->admin_mtu = 0;
	priv->group_mtu = group_mtu;
	netif_set_mtu(priv->netdev, ipoib_mtu(priv));
}
