// SPDX-License-Identifier: GPL-2.0
/*
 * ethtool. With enhanced datagrams a parent has two sets of queues, the provider's and
 * those for connections, and a setting applies to both.
 */

#include <linux/ethtool.h>

#include "control/control.h"
#include "netdev/allowance.h"
#include "netdev/link.h"
#include "netdev/netdev.h"
#include "queue/channel.h"
#include "transport/provider.h"
#include "transport/rc.h"

static void ipoib_get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	struct ib_device *hca = priv->port->hca;
	struct device *dev = hca->dev.parent ? hca->dev.parent : &hca->dev;

	/*
	 * A provider overwrites this name with its own, which is what existing udev rules
	 * match. mlx5 also appends the board's ID to the firmware version.
	 */
	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	if (ipoib_provider_ethtool(priv)->get_drvinfo)
		priv->provider->ethtool_ops->get_drvinfo(netdev, info);
	else
		ib_get_device_fw_str(hca, info->fw_version);
	strscpy(info->version, ipoib_version, sizeof(info->version));
	strscpy(info->bus_info, dev_name(dev), sizeof(info->bus_info));
}

#define IPOIB_NEGOTIATION(substate) {					\
	.link_ext_state = ETHTOOL_LINK_EXT_STATE_AUTONEG,		\
	.autoneg = ETHTOOL_LINK_EXT_SUBSTATE_AN_##substate,		\
}

/*
 * ethtool's extended link states were made for Ethernet. Each of our causes maps
 * to the closest one that no other cause uses, so that admins can tell them apart.
 */
static const struct ethtool_link_ext_state_info ipoib_ext_states[] = {
	[IPOIB_LINK_HCA_FAILED]	   = { .link_ext_state = ETHTOOL_LINK_EXT_STATE_MODULE },
	[IPOIB_LINK_NO_CABLE]	   = { .link_ext_state = ETHTOOL_LINK_EXT_STATE_NO_CABLE },
	[IPOIB_LINK_NO_SM]	   = IPOIB_NEGOTIATION(NO_PARTNER_DETECTED),
	[IPOIB_LINK_NO_GID]	   = IPOIB_NEGOTIATION(NO_PARTNER_DETECTED_FORCE_MODE),
	[IPOIB_LINK_SA_SILENT]	   = IPOIB_NEGOTIATION(ACK_NOT_RECEIVED),
	[IPOIB_LINK_NO_GROUP]	   = IPOIB_NEGOTIATION(NEXT_PAGE_EXCHANGE_FAILED),
	[IPOIB_LINK_MTU_MISMATCH]  = IPOIB_NEGOTIATION(NO_HCD),
	[IPOIB_LINK_NO_PKEY] = {
		.link_ext_state = ETHTOOL_LINK_EXT_STATE_LINK_LOGICAL_MISMATCH,
	},
	[IPOIB_LINK_RATE_MISMATCH] = {
		.link_ext_state = ETHTOOL_LINK_EXT_STATE_BAD_SIGNAL_INTEGRITY,
		.bad_signal_integrity = ETHTOOL_LINK_EXT_SUBSTATE_BSI_UNSUPPORTED_RATE,
	},
	[IPOIB_LINK_JOIN_REFUSED] = {
		.link_ext_state = ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE,
		.link_training = ETHTOOL_LINK_EXT_SUBSTATE_LT_REMOTE_FAULT,
	},
	[IPOIB_LINK_PARENT_DOWN] = {
		.link_ext_state = ETHTOOL_LINK_EXT_STATE_LINK_TRAINING_FAILURE,
		.link_training =
			ETHTOOL_LINK_EXT_SUBSTATE_LT_KR_LINK_PARTNER_DID_NOT_SET_RECEIVER_READY,
	},
};

static int ipoib_get_link_ext_state(struct net_device *netdev,
				    struct ethtool_link_ext_state_info *info)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	if (!ipoib_link_cause(priv))
		return -ENODATA;
	*info = ipoib_ext_states[ipoib_link_state(priv)];
	return 0;
}

static int ipoib_get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *cmd)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	struct ib_port_attr attr;
	int err, speed;

	cmd->base.speed = SPEED_UNKNOWN;
	cmd->base.duplex = DUPLEX_UNKNOWN;
	if (!netif_carrier_ok(netdev))
		return 0;

	err = ib_query_port(priv->port->hca, priv->port->num, &attr);
	if (err)
		return err;
	speed = ipoib_link_speed(&attr);
	if (speed < 0)
		return speed;

	cmd->base.speed = speed;
	cmd->base.duplex = DUPLEX_FULL;
	cmd->base.autoneg = AUTONEG_ENABLE;
	cmd->base.port = PORT_OTHER;
	cmd->base.phy_address = 0xff;
	return 0;
}

static int ipoib_get_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
			      struct kernel_ethtool_coalesce *kernel,
			      struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	if (ipoib_provider_ethtool(priv)->get_coalesce)
		return priv->provider->ethtool_ops->get_coalesce(netdev, coalesce, kernel, extack);

	coalesce->rx_coalesce_usecs = priv->moderation.usecs;
	coalesce->rx_max_coalesced_frames = priv->moderation.frames;
	coalesce->use_adaptive_rx_coalesce = priv->moderation.adaptive;
	return 0;
}

static int ipoib_moderate_channels(struct ipoib_dev *priv, const struct ethtool_coalesce *new,
				   struct netlink_ext_ack *extack)
{
	u32 frames = new->rx_max_coalesced_frames, usecs = new->rx_coalesce_usecs;
	bool adaptive = new->use_adaptive_rx_coalesce;
	int err;

	if (frames > U16_MAX || usecs > U16_MAX) {
		NL_SET_ERR_MSG_MOD(extack, "rx-usecs and rx-frames go up to 65535");
		return -EINVAL;
	}

	err = ipoib_moderation_set(priv, (struct ipoib_moderation){ frames, usecs, adaptive });
	if (err == -EOPNOTSUPP)
		NL_SET_ERR_MSG_MOD(extack, "This adapter or kernel has no adaptive moderation");
	else if (err)
		NL_SET_ERR_MSG_MOD(extack, "The adapter refused this moderation");
	return err;
}

static int ipoib_set_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
			      struct kernel_ethtool_coalesce *kernel,
			      struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	struct kernel_ethtool_coalesce old_kernel = {};
	struct ethtool_coalesce old = {};
	int err;

	if (!ipoib_provider_ethtool(priv)->set_coalesce)
		return ipoib_moderate_channels(priv, coalesce, extack);

	err = ipoib_get_coalesce(netdev, &old, &old_kernel, extack);
	if (!err)
		err = priv->provider->ethtool_ops->set_coalesce(netdev, coalesce, kernel, extack);
	if (err)
		return err;

	/* When adaptive-rx changes, mlx5 takes figures of its own. Our queues get the same. */
	err = ipoib_get_coalesce(netdev, coalesce, kernel, extack);
	if (!err)
		err = ipoib_moderate_channels(priv, coalesce, extack);
	if (err)
		priv->provider->ethtool_ops->set_coalesce(netdev, &old, &old_kernel, NULL);
	return err;
}

/*
 * Whether "ethtool -g" shows the provider's rings, and not those of connections. It shows the
 * kind that carries most packets in the current mode.
 */
static bool ipoib_shows_provider_rings(const struct ipoib_dev *priv)
{
	return !priv->connected && !priv->no_offer && ipoib_provider_ethtool(priv)->get_ringparam;
}

static void ipoib_get_ringparam(struct net_device *netdev, struct ethtool_ringparam *ring,
				struct kernel_ethtool_ringparam *kernel,
				struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	if (ipoib_shows_provider_rings(priv)) {
		priv->provider->ethtool_ops->get_ringparam(netdev, ring, kernel, extack);
		return;
	}
	ring->rx_max_pending = ipoib_rc_max_recv_ring(priv);
	ring->tx_max_pending = ipoib_rc_max_send_ring(priv);
	ring->rx_pending = priv->recv_ring;
	ring->tx_pending = priv->send_ring;
}

/* The ring sizes that an admin wants. A size of 0 leaves that ring as it is. */
struct ipoib_ring_sizes {
	unsigned int send;
	unsigned int recv;
};

static int ipoib_refuse_rings(struct netlink_ext_ack *extack)
{
	NL_SET_ERR_MSG_MOD(extack, "Only the host's admin can allow rings of this size");
	return -EPERM;
}

static int ipoib_resize_provider_rings(struct ipoib_dev *priv, struct ipoib_ring_sizes sizes,
				       struct netlink_ext_ack *extack)
{
	struct kernel_ethtool_ringparam kernel = {};
	struct ethtool_ringparam old, ring;
	int err;

	if (!ipoib_provider_get_rings(priv, &old))
		return 0;

	ring = old;
	ring.tx_pending = min(sizes.send ?: old.tx_pending, old.tx_max_pending);
	ring.rx_pending = min(sizes.recv ?: old.rx_pending, old.rx_max_pending);
	if (!ipoib_allowance_permits(priv->allowed.provider_send_ring, ring.tx_pending) ||
	    !ipoib_allowance_permits(priv->allowed.provider_recv_ring, ring.rx_pending))
		return ipoib_refuse_rings(extack);

	err = priv->provider->ethtool_ops->set_ringparam(priv->netdev, &ring, &kernel, extack);
	if (err)
		return err;
	ipoib_allowance_update(&priv->allowed.provider_send_ring, old.tx_pending, ring.tx_pending);
	ipoib_allowance_update(&priv->allowed.provider_recv_ring, old.rx_pending, ring.rx_pending);
	return 0;
}

static int ipoib_resize_rc_rings(struct ipoib_dev *priv, struct ipoib_ring_sizes sizes,
				 struct netlink_ext_ack *extack)
{
	unsigned int old_send = priv->send_ring, old_recv = priv->recv_ring;
	unsigned int send = max_t(u32, sizes.send ?: old_send, IPOIB_MIN_SEND_RING);
	unsigned int recv = min(sizes.recv ?: old_recv, ipoib_rc_max_recv_ring(priv));
	int err;

	send = min(send, ipoib_rc_max_send_ring(priv));
	if (!ipoib_allowance_permits(priv->allowed.send_ring, send) ||
	    !ipoib_allowance_permits(priv->allowed.recv_ring, recv))
		return ipoib_refuse_rings(extack);

	err = ipoib_netdev_set_rings(priv, send, recv);
	if (err) {
		NL_SET_ERR_MSG_MOD(extack, "The adapter could not make queues of this size");
		return err;
	}
	ipoib_allowance_update(&priv->allowed.send_ring, old_send, send);
	ipoib_allowance_update(&priv->allowed.recv_ring, old_recv, recv);
	return 0;
}

/*
 * Resizes both the provider's rings and those of connections. The kind that ethtool shows goes
 * first, and decides the return value. A failure with the other kind is only logged.
 */
static int ipoib_resize_rings(struct ipoib_dev *priv, struct ipoib_ring_sizes sizes,
			      struct netlink_ext_ack *extack)
{
	int err;

	if (ipoib_shows_provider_rings(priv)) {
		err = ipoib_resize_provider_rings(priv, sizes, extack);
		/* Sizes that suit the provider's few rings are too large for every connection's. */
		sizes.send = min_t(u32, sizes.send, IPOIB_RC_SEND_RING);
		sizes.recv = min_t(u32, sizes.recv, ipoib_params.recv_queue_size);
		if (!err && ipoib_resize_rc_rings(priv, sizes, NULL))
			ipoib_log(priv, "the rings of connections keep their sizes\n");
	} else {
		err = ipoib_resize_rc_rings(priv, sizes, extack);
		if (!err && ipoib_resize_provider_rings(priv, sizes, NULL))
			ipoib_log(priv, "the rings of enhanced datagrams keep their sizes\n");
	}
	return err;
}

static int ipoib_set_ringparam(struct net_device *netdev, struct ethtool_ringparam *ring,
			       struct kernel_ethtool_ringparam *kernel,
			       struct netlink_ext_ack *extack)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	unsigned int min_send = min_t(u32, IPOIB_MIN_SEND_RING, ipoib_rc_max_send_ring(priv));
	struct kernel_ethtool_ringparam shown_kernel = {};
	struct ethtool_ringparam shown = {};
	struct ipoib_ring_sizes sizes = {};

	/* The provider has a minimum of its own, which it checks itself. */
	if (ipoib_shows_provider_rings(priv))
		min_send = 1;
	if (ring->rx_pending < IPOIB_MIN_RECV_RING || ring->tx_pending < min_send) {
		NL_SET_ERR_MSG_MOD(extack, "The smallest rings are rx 2 and tx 128");
		return -EINVAL;
	}

	ipoib_get_ringparam(netdev, &shown, &shown_kernel, extack);
	if (ring->tx_pending != shown.tx_pending)
		sizes.send = roundup_pow_of_two(ring->tx_pending);
	if (ring->rx_pending != shown.rx_pending)
		sizes.recv = roundup_pow_of_two(ring->rx_pending);
	return ipoib_resize_rings(priv, sizes, extack);
}

static void ipoib_get_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	if (ipoib_provider_ethtool(priv)->get_channels) {
		priv->provider->ethtool_ops->get_channels(netdev, channels);
		return;
	}
	channels->max_combined = priv->max_channels;
	channels->combined_count = priv->nr_channels;
}

/*
 * Changes the number of both the provider's channels and ours, and tries to go back to @old if
 * that fails. Each of our channels needs one of the provider's RX queues. So we remove our
 * channels before the provider changes its queues, and add ours afterwards.
 */
static int ipoib_set_both_channels(struct ipoib_dev *priv, struct ethtool_channels *channels,
				   struct ethtool_channels *old)
{
	unsigned int count = min(channels->combined_count, priv->max_channels);
	const struct ethtool_ops *provider = priv->provider->ethtool_ops;
	unsigned int old_count = priv->nr_channels;
	int err;

	err = ipoib_netdev_set_channels(priv, min(count, old_count));
	if (err)
		return err;
	err = provider->set_channels(priv->netdev, channels);
	if (err) {
		ipoib_netdev_set_channels(priv, old_count);
		return err;
	}
	err = ipoib_netdev_set_channels(priv, count);
	if (err)
		provider->set_channels(priv->netdev, old);
	return err;
}

/* ethtool gives this operation no extack, so the cause of an error goes to the log. */
static int ipoib_set_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	bool has_both = ipoib_provider_ethtool(priv)->set_channels;
	unsigned int count = channels->combined_count;
	struct ethtool_channels old = {};
	int err;

	if (!ipoib_allowance_permits(priv->allowed.channels, count)) {
		ipoib_log(priv, "only the host's admin can allow more channels than %u\n",
			  priv->allowed.channels);
		return -EPERM;
	}

	if (has_both && atomic_read(&priv->port->providers) > 1) {
		ipoib_log(priv, "the channels cannot change while children receive on them\n");
		return -EINVAL;
	}

	ipoib_get_channels(netdev, &old);
	if (has_both)
		err = ipoib_set_both_channels(priv, channels, &old);
	else
		err = ipoib_netdev_set_channels(priv, count);
	if (err) {
		ipoib_log(priv, "cannot set up %u channels: %pe\n", count, ERR_PTR(err));
		return err;
	}
	ipoib_allowance_update(&priv->allowed.channels, old.combined_count, count);
	return 0;
}

static int ipoib_set_rxnfc(struct net_device *netdev, struct ethtool_rxnfc *request)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	const struct ethtool_ops *provider = ipoib_provider_ethtool(priv);
	struct ethtool_rxnfc rules = { .cmd = ETHTOOL_GRXCLSRLCNT };
	int err;

	if (!provider->set_rxnfc)
		return -EOPNOTSUPP;
	err = provider->set_rxnfc(netdev, request);
	if (!provider->get_rxnfc(netdev, &rules, NULL) &&
	    !!rules.rule_cnt != priv->port->has_flow_rules)
		ipoib_link_set_flow_rules(priv->port, rules.rule_cnt);
	return err;
}

COMPAT_COALESCE(ipoib_get_coalesce)
COMPAT_COALESCE(ipoib_set_coalesce)
COMPAT_RINGPARAM(ipoib_get_ringparam, ipoib_set_ringparam)

const struct ethtool_ops ipoib_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_RX_USECS | ETHTOOL_COALESCE_RX_MAX_FRAMES |
				     ETHTOOL_COALESCE_USE_ADAPTIVE_RX,
#ifdef HAVE_OP_NEEDS_RTNL
	.op_needs_rtnl		= ETHTOOL_OP_NEEDS_RTNL_GLINK | ETHTOOL_OP_NEEDS_RTNL_SCHANNELS |
				  ETHTOOL_OP_NEEDS_RTNL_SCOALESCE |
				  ETHTOOL_OP_NEEDS_RTNL_SRINGPARAM,
#endif
	.get_drvinfo		= ipoib_get_drvinfo,
	.get_link		= ethtool_op_get_link,
	.get_link_ext_state	= ipoib_get_link_ext_state,
	.get_link_ksettings	= ipoib_get_link_ksettings,
	.get_ts_info		= ethtool_op_get_ts_info,
	.get_coalesce		= compat_coalesce(ipoib_get_coalesce),
	.set_coalesce		= compat_coalesce(ipoib_set_coalesce),
	.get_ringparam		= compat_ringparam(ipoib_get_ringparam),
	.set_ringparam		= compat_ringparam(ipoib_set_ringparam),
	.get_channels		= ipoib_get_channels,
	.set_channels		= ipoib_set_channels,
	.set_rxnfc		= ipoib_set_rxnfc,
	.get_sset_count		= ipoib_get_sset_count,
	.get_strings		= ipoib_get_strings,
	.get_ethtool_stats	= ipoib_get_ethtool_stats,
};
