// SPDX-License-Identifier: GPL-2.0
/*
 * An adapter's place on PCI: a root bus of its own, configuration space, the BAR
 * and MSI-X. The BAR is RAM that the kernel has been told not to use.
 */
#include <linux/bitfield.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <asm/apic.h>

#include "model.h"

#define SLOTS		32
#define PCI_DOMAIN	0xc5
#define SUBSYSTEM_ID	0x0007
#define CLASS_INFINIBAND 0x0207
#define CAP_EXPRESS	0x60
#define CAP_MSIX	0x9c
#define EXPRESS_VERSION	2
#define LINK_X16	(16 << PCI_EXP_LNKSTA_NLW_SHIFT)
#define BAR_FLAGS	(PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH)

/* The address and the data of an x86 interrupt message */
#define MESSAGE_TARGET	GENMASK(19, 12)
#define MESSAGE_LOGICAL	BIT(2)
#define MESSAGE_VECTOR	GENMASK(7, 0)

static unsigned long connectx_bars;
module_param(connectx_bars, ulong, 0444);
MODULE_PARM_DESC(connectx_bars, "Start of 8 MiB that memmap= has reserved for ConnectX BARs");

/* Its index is the number of its bus. */
struct cx_slot {
	bool taken;
	struct pci_sysdata sysdata;
	struct resource window;
	struct resource numbers;
	struct pci_host_bridge *bridge;
	int pretended_cpus;
	u8 config[PCI_CFG_SPACE_SIZE];
	u8 writable[PCI_CFG_SPACE_SIZE];	/* the bits that a write changes */
};

static struct cx_slot slots[SLOTS];

static void config_init(struct cx_slot *slot)
{
	u8 *express = slot->config + CAP_EXPRESS, *msix = slot->config + CAP_MSIX;
	u8 *config = slot->config;

	put_unaligned_le16(PCI_VENDOR_ID_MELLANOX, config + PCI_VENDOR_ID);
	put_unaligned_le16(CX_DEVICE_ID, config + PCI_DEVICE_ID);
	put_unaligned_le16(PCI_VENDOR_ID_MELLANOX, config + PCI_SUBSYSTEM_VENDOR_ID);
	put_unaligned_le16(SUBSYSTEM_ID, config + PCI_SUBSYSTEM_ID);
	put_unaligned_le16(PCI_STATUS_CAP_LIST, config + PCI_STATUS);
	put_unaligned_le16(CLASS_INFINIBAND, config + PCI_CLASS_DEVICE);
	put_unaligned_le64(slot->window.start | BAR_FLAGS, config + PCI_BASE_ADDRESS_0);
	config[PCI_CAPABILITY_LIST] = CAP_EXPRESS;

	express[PCI_CAP_LIST_ID] = PCI_CAP_ID_EXP;
	express[PCI_CAP_LIST_NEXT] = CAP_MSIX;
	put_unaligned_le16(EXPRESS_VERSION, express + PCI_EXP_FLAGS);
	put_unaligned_le32(LINK_X16 | PCI_EXP_LNKCAP_SLS_8_0GB, express + PCI_EXP_LNKCAP);
	put_unaligned_le32(PCI_EXP_LNKCAP2_SLS_8_0GB, express + PCI_EXP_LNKCAP2);
	put_unaligned_le16(LINK_X16 | PCI_EXP_LNKSTA_CLS_8_0GB, express + PCI_EXP_LNKSTA);

	msix[PCI_CAP_LIST_ID] = PCI_CAP_ID_MSIX;
	put_unaligned_le16(CX_MSIX_VECTORS - 1, msix + PCI_MSIX_FLAGS);
	put_unaligned_le32(CX_MSIX_TABLE, msix + PCI_MSIX_TABLE);
	put_unaligned_le32(CX_MSIX_TABLE + SZ_2K, msix + PCI_MSIX_PBA);

	put_unaligned_le16(PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE,
			   slot->writable + PCI_COMMAND);
	put_unaligned_le64(~(CX_BAR_BYTES - 1ULL), slot->writable + PCI_BASE_ADDRESS_0);
	put_unaligned_le16(PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL,
			   slot->writable + CAP_MSIX + PCI_MSIX_FLAGS);
}

static void pretend_cpus(struct cx_slot *slot, int count)
{
	atomic_add(count - xchg(&slot->pretended_cpus, count), (atomic_t *)&__num_online_cpus);
}

/*
 * mlx5 takes a vector for each online CPU, and the instruction clock needs a guest with one.
 * It counts them after it has allocated its first UAR, and then reads the size of the MSI-X
 * table. For that moment, the kernel's count is the option "vectors".
 */
void cx_pci_offer_vectors(struct cx_adapter *cx)
{
	u16 flags = get_unaligned_le16(cx->slot->config + CAP_MSIX + PCI_MSIX_FLAGS);
	int missing = cx->hca->opt.vectors - cpumask_weight(cpu_online_mask);

	if (missing > 0 && !(flags & PCI_MSIX_FLAGS_ENABLE))
		pretend_cpus(cx->slot, missing);
}

static struct cx_slot *slot_at(struct pci_bus *bus, unsigned int devfn, int where, int size)
{
	if (devfn || where + size > PCI_CFG_SPACE_SIZE)
		return NULL;
	return container_of(bus->sysdata, struct cx_slot, sysdata);
}

static int config_read(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 *value)
{
	struct cx_slot *slot = slot_at(bus, devfn, where, size);

	if (!slot)
		return PCIBIOS_DEVICE_NOT_FOUND;
	pretend_cpus(slot, 0);
	for (*value = 0; size--;)
		*value = *value << BITS_PER_BYTE | slot->config[where + size];
	return PCIBIOS_SUCCESSFUL;
}

static int config_write(struct pci_bus *bus, unsigned int devfn, int where, int size, u32 value)
{
	struct cx_slot *slot = slot_at(bus, devfn, where, size);

	if (!slot)
		return PCIBIOS_DEVICE_NOT_FOUND;
	for (; size--; where++, value >>= BITS_PER_BYTE)
		slot->config[where] ^= (slot->config[where] ^ value) & slot->writable[where];
	return PCIBIOS_SUCCESSFUL;
}

static struct pci_ops config_ops = { .read = config_read, .write = config_write };

int cx_pci_claim_slot(struct cx_adapter *cx)
{
	resource_size_t start;
	u32 index = 0;

	if (!connectx_bars)
		return shca_refuse(-ENODEV, "a ConnectX needs the module parameter connectx_bars");
	while (index < SLOTS && slots[index].taken)
		index++;
	if (index == SLOTS)
		return shca_refuse(-ENOSPC, "all %d slots for a ConnectX are taken", SLOTS);

	start = connectx_bars + index * CX_BAR_BYTES;
	if (page_is_ram(PHYS_PFN(start)))
		return shca_refuse(-EBUSY, "memmap= has not reserved %pa", &start);
	cx->bar = (void __force *)ioremap(start, CX_BAR_BYTES);
	if (!cx->bar)
		return -ENOMEM;
	memset(cx->bar, 0, CX_BAR_BYTES);

	cx->slot = &slots[index];
	*cx->slot = (struct cx_slot){
		.taken = true,
		.sysdata = { .domain = PCI_DOMAIN, .node = NUMA_NO_NODE },
		.window = { .start = start, .end = start + CX_BAR_BYTES - 1,
			    .name = "connectx", .flags = IORESOURCE_MEM },
		.numbers = { .start = index, .end = index, .flags = IORESOURCE_BUS },
	};
	config_init(cx->slot);
	return 0;
}

void cx_pci_release_slot(struct cx_adapter *cx)
{
	pretend_cpus(cx->slot, 0);
	iounmap((void __iomem __force *)cx->bar);
	cx->slot->taken = false;
}

int cx_pci_add(struct cx_adapter *cx)
{
	struct pci_host_bridge *bridge = pci_alloc_host_bridge(0);
	struct cx_slot *slot = cx->slot;

	if (!bridge)
		return -ENOMEM;
	slot->bridge = bridge;
	bridge->sysdata = &slot->sysdata;
	bridge->ops = &config_ops;
	bridge->busnr = slot->numbers.start;
	pci_add_resource(&bridge->windows, &slot->window);
	pci_add_resource(&bridge->windows, &slot->numbers);

	pci_lock_rescan_remove();
	if (pci_scan_root_bus_bridge(bridge)) {
		pci_unlock_rescan_remove();
		pci_free_host_bridge(bridge);
		return -ENOMEM;
	}
	cx->pci = pci_get_slot(bridge->bus, 0);
	if (cx->pci) {
		shca_dma_use_device(cx->hca, &cx->pci->dev);
		/* pci_enable_device() refuses a BAR that nobody has claimed. */
		pci_bus_claim_resources(bridge->bus);
		pci_bus_add_devices(bridge->bus);
	}
	pci_unlock_rescan_remove();

	if (cx->pci)
		return 0;
	cx_pci_remove(cx);
	return -ENOMEM;
}

void cx_pci_remove(struct cx_adapter *cx)
{
	struct pci_host_bridge *bridge = cx->slot->bridge;

	pci_lock_rescan_remove();
	pci_stop_root_bus(bridge->bus);
	pci_remove_root_bus(bridge->bus);
	pci_unlock_rescan_remove();
	pci_dev_put(cx->pci);
	pci_free_host_bridge(bridge);
}

/*
 * Sends the message in the MSI-X table as an IPI with the same vector and target,
 * so that the kernel's whole interrupt path runs and affinity works. Returns
 * false while the vector is masked.
 */
bool cx_pci_interrupt(struct cx_adapter *cx, u32 vector)
{
	u16 flags = get_unaligned_le16(cx->slot->config + CAP_MSIX + PCI_MSIX_FLAGS);
	void *entry = cx->bar + CX_MSIX_TABLE + vector * PCI_MSIX_ENTRY_SIZE;
	u32 control = READ_ONCE(*(u32 *)(entry + PCI_MSIX_ENTRY_VECTOR_CTRL));
	u32 address = READ_ONCE(*(u32 *)(entry + PCI_MSIX_ENTRY_LOWER_ADDR));
	u32 data = READ_ONCE(*(u32 *)(entry + PCI_MSIX_ENTRY_DATA));
	u32 target = FIELD_GET(MESSAGE_TARGET, address);
	int cpu;

	if (!(flags & PCI_MSIX_FLAGS_ENABLE) || flags & PCI_MSIX_FLAGS_MASKALL ||
	    control & PCI_MSIX_ENTRY_CTRL_MASKBIT)
		return false;
	for_each_online_cpu(cpu) {
		if (address & MESSAGE_LOGICAL ? target & BIT(cpu) :
						target == cpu_physical_id(cpu)) {
			apic->send_IPI_mask(cpumask_of(cpu), data & MESSAGE_VECTOR);
			return true;
		}
	}
	return false;
}
