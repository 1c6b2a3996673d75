// SPDX-License-Identifier: GPL-2.0
/* An HCA's place on the bus, and its access to host memory. */
#include <linux/dma-direct.h>

#include "softhca.h"

int shca_dma_init(struct shca *hca)
{
	struct shca_domain domain = { .hca = hca, .bounce = hca->opt.dma == SHCA_DMA_BOUNCE };
	struct platform_device_info info = {
		.name = "softhca",
		.id = hca->ports[0].switch_port,
		.data = &domain,
		.size_data = sizeof(domain),
		.dma_mask = DMA_BIT_MASK(64),
	};
	struct shca_domain *copy;
	int err;

	if (!node_online(hca->opt.node))
		return shca_refuse(-EINVAL, "there is no NUMA node %u", hca->opt.node);
	hca->pdev = platform_device_register_full(&info);
	if (IS_ERR(hca->pdev))
		return PTR_ERR(hca->pdev);

	set_dev_node(&hca->pdev->dev, hca->opt.node);
	hca->dma_dev = get_device(&hca->pdev->dev);
	copy = dev_get_platdata(hca->dma_dev);
	copy->home = hca->dma_dev;
	hca->dma_dev->dma_parms = &copy->parms;
	if (hca->opt.dma >= SHCA_DMA_IOMMU)
		shca_iommu_attach(hca->dma_dev);
	dma_set_max_seg_size(&hca->pdev->dev, SZ_1G);
	err = dma_set_mask_and_coherent(&hca->pdev->dev, DMA_BIT_MASK(64));
	if (err)
		shca_dma_exit(hca);
	return err;
}

/* @dev takes the platform device's place, before anything has been mapped. */
void shca_dma_use_device(struct shca *hca, struct device *dev)
{
	dev->platform_data = dev_get_platdata(hca->dma_dev);
	if (hca->opt.dma >= SHCA_DMA_IOMMU)
		shca_iommu_attach(dev);
	put_device(hca->dma_dev);
	hca->dma_dev = get_device(dev);
}

void shca_dma_exit(struct shca *hca)
{
	shca_iommu_detach(hca->dma_dev);
	put_device(hca->dma_dev);
	platform_device_unregister(hca->pdev);
}

static void *direct_memory(struct device *dev, u64 addr, u32 len)
{
	phys_addr_t phys = dma_to_phys(dev, addr);

	if (phys < PAGE_SIZE || !pfn_valid(PHYS_PFN(phys)) || !pfn_valid(PHYS_PFN(phys + len - 1)))
		return NULL;
	return phys_to_virt(phys);
}

/* Memory that the device and the host share, or NULL. Not for dma=virtual. */
void *shca_dma_coherent(struct shca *hca, u64 addr, u32 len)
{
	if (hca->opt.dma == SHCA_DMA_DIRECT)
		return direct_memory(hca->dma_dev, addr, len);
	return shca_iommu_coherent(hca->dma_dev, addr, len);
}

/*
 * The engine's instructions take time from a guest that has one CPU. On QEMU's CPU,
 * memcpy() needs nearly three times as many as this. KASAN must see the accesses.
 */
void shca_copy(void *to, const void *from, size_t len)
{
#if defined(CONFIG_X86_64) && !defined(CONFIG_KASAN)
	size_t words = len / sizeof(u64);

	asm volatile("rep movsq" : "+D" (to), "+S" (from), "+c" (words) : : "memory");
	len %= sizeof(u64);
#endif
	memcpy(to, from, len);
}

/* Returns false where a real device would have hit memory that is not its to use. */
bool shca_dma_copy(struct shca *hca, u64 addr, void *buf, u32 len, enum dma_data_direction dir)
{
	struct device *dev = hca->dma_dev;
	void *host;

	switch (hca->opt.dma) {
	case SHCA_DMA_VIRTUAL:
		host = (void *)(uintptr_t)addr;
		if (!virt_addr_valid(host) || !virt_addr_valid(host + len - 1))
			return false;
		break;
	case SHCA_DMA_DIRECT:
		host = direct_memory(dev, addr, len);
		if (!host)
			return false;
		break;
	default:
		return shca_iommu_copy(dev, addr, buf, len, dir);
	}

	if (dir == DMA_TO_DEVICE)
		shca_copy(buf, host, len);
	else
		shca_copy(host, buf, len);
	return true;
}
