// SPDX-License-Identifier: GPL-2.0
/* The offloads that an interface offers to the stack. */

#include "dest/peer.h"
#include "ipoib_cm.h"
#include "netdev/features.h"
#include "transport/datagram.h"

/*
 * Connected mode always offers these, and does them in software for a packet whose
 * connection or UD QP cannot. Datagram mode offers those that the HCA has, and the
 * others only for the sake of automatic connections.
 */
#define IPOIB_TX_OFFLOADS	(NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM | \
				 NETIF_F_TSO | NETIF_F_TSO6 | NETIF_F_TSO_ECN | \
				 NETIF_F_GSO_UDP_L4 | NETIF_F_GSO_ENCAP_ALL)

netdev_features_t ipoib_fix_features(struct net_device *netdev, netdev_features_t features)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);

	if (!priv->connected && !(priv->auto_connect && ipoib_params.use_extension))
		features &= ~IPOIB_TX_OFFLOADS | priv->datagram->offloads;
	return features;
}

static bool ipoib_frame_goes_by_rc(struct ipoib_dev *priv, const struct sk_buff *skb)
{
	struct ipoib_addr addr;

	return !skb_copy_bits(skb, 0, &addr, sizeof(addr)) &&
	       ipoib_peer_takes_whole(priv, &addr, skb->len);
}

/*
 * In datagram mode, this takes away the offloads that the HCA cannot do for a datagram, because
 * the stack segments and checksums faster than ipoib_fit() would. No HCA offloads anything
 * inside a tunnel. A GSO packet that the HCA could not segment keeps all offloads if it will
 * go by a connection.
 */
netdev_features_t ipoib_features_check(struct sk_buff *skb, struct net_device *netdev,
				       netdev_features_t features)
{
	struct ipoib_dev *priv = ipoib_priv(netdev);
	netdev_features_t by_ud;

	compat_mend_offloads(skb);
	/*
	 * IP output calls this too, not only the transmit path. It may do so after the
	 * interface has gone down, while ipoib_uninit() frees priv->datagram and the peer
	 * table.
	 */
	if (READ_ONCE(priv->connected) || unlikely(!netif_running(netdev)))
		return features;

	by_ud = features & ~IPOIB_TX_OFFLOADS;
	if (!skb->encapsulation)
		by_ud |= features & priv->datagram->offloads;
	if (skb_is_gso(skb) && !net_gso_ok(by_ud, skb_shinfo(skb)->gso_type) &&
	    ipoib_frame_goes_by_rc(priv, skb))
		return features;
	return by_ud;
}

int ipoib_set_features(struct net_device *netdev, netdev_features_t features)
{
	netdev_features_t changed = netdev->features ^ features;
	struct ipoib_dev *priv = ipoib_priv(netdev);

	/*
	 * The handshake tells an extended peer whether we take packets without
	 * checksums, so connections must be made again. Store the features first,
	 * although the core does so later, or a new connection could still offer
	 * the old ones.
	 */
	WRITE_ONCE(netdev->features, features);
	if ((changed & NETIF_F_RXCSUM) && ipoib_params.use_extension)
		ipoib_cm_end_all(priv, IPOIB_END_OUTDATED);
	if ((changed & NETIF_F_ALL_TSO) && !priv->connected)
		ipoib_peers_reconsider(priv);
	return 0;
}

void ipoib_features_setup(struct net_device *netdev)
{
	netdev->hw_features = NETIF_F_SG | NETIF_F_RXCSUM | NETIF_F_RXHASH | IPOIB_TX_OFFLOADS;
	netdev->features = netdev->hw_features | NETIF_F_HIGHDMA | NETIF_F_VLAN_CHALLENGED;
	netdev->hw_enc_features = IPOIB_TX_OFFLOADS;
	/* An admin may turn BIG TCP on. Its packets are split to fit a message or the HCA. */
	netif_set_tso_max_size(netdev, GSO_MAX_SIZE);
}
