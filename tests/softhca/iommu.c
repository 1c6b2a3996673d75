// SPDX-License-Identifier: GPL-2.0
/*
 * DMA operations that know every live mapping. A bus address is the number of
 * its mapping, which is not soon used again, above the offset from the
 * mapping's first page.
 */
#include <linux/dma-map-ops.h>

#include "softhca.h"

struct mapping {
	struct device *dev;
	void *host;
	size_t len;
	enum dma_data_direction dir;
	u32 nr_chunks;
	void *chunks[];		/* the device's own copy, if it bounces */
};

/* Its lock also covers the domains, and is held while a mapping is used. */
static DEFINE_XARRAY_FLAGS(mappings, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
static int nr_mappings;
static u32 next_id;

static struct shca_domain *domain_of(struct device *dev)
{
	return dev_get_platdata(dev);
}

static void copy(void *memory, void *buf, size_t len, bool write)
{
	if (write)
		memcpy(memory, buf, len);
	else
		memcpy(buf, memory, len);
}

static void access_chunks(struct mapping *map, size_t offset, void *buf, size_t len, bool write)
{
	size_t part;

	for (; len; offset += part, buf += part, len -= part) {
		part = min_t(size_t, len, PAGE_SIZE - offset_in_page(offset));
		copy(map->chunks[offset / PAGE_SIZE] + offset_in_page(offset), buf, part, write);
	}
}

static void bounce(struct mapping *map, size_t offset, size_t len, enum dma_data_direction way)
{
	if (map->nr_chunks && (map->dir == way || map->dir == DMA_BIDIRECTIONAL))
		access_chunks(map, offset, map->host + offset, len, way == DMA_TO_DEVICE);
}

static void free_mapping(struct mapping *map)
{
	while (map->nr_chunks)
		kfree(map->chunks[--map->nr_chunks]);
	put_device(domain_of(map->dev)->home);
	put_device(map->dev);
	kfree(map);
}

static struct mapping *alloc_mapping(struct device *dev, void *host, size_t len, bool bounced)
{
	u32 i, nr_chunks = bounced ? DIV_ROUND_UP(len, PAGE_SIZE) : 0;
	gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct mapping *map;

	map = kzalloc(struct_size(map, chunks, nr_chunks), gfp);
	if (!map)
		return NULL;
	map->dev = get_device(dev);
	get_device(domain_of(dev)->home);
	map->host = host;
	map->len = len;
	map->nr_chunks = nr_chunks;

	for (i = 0; i < nr_chunks; i++) {
		map->chunks[i] = kmalloc(min_t(size_t, len - i * PAGE_SIZE, PAGE_SIZE), gfp);
		if (!map->chunks[i]) {
			free_mapping(map);
			return NULL;
		}
	}
	if (bounced)
		access_chunks(map, 0, host, len, true);
	return map;
}

static dma_addr_t map_memory(struct device *dev, void *host, size_t len,
			     enum dma_data_direction dir, bool bounced)
{
	struct mapping *map = alloc_mapping(dev, host, len, bounced);
	struct shca_domain *domain = domain_of(dev);
	unsigned long flags;
	int err = -ENOMEM;
	u32 id;

	if (!map)
		return DMA_MAPPING_ERROR;
	map->dir = dir;

	xa_lock_irqsave(&mappings, flags);
	if (!domain->hca)
		shca_violation(NULL, "DMA mapping for an HCA that is gone");
	else if (!shca_verb_fails(domain->hca, SHCA_VERB_DMA_MAP))
		err = __xa_alloc_cyclic(&mappings, &id, map, xa_limit_31b, &next_id,
					GFP_ATOMIC | __GFP_NOWARN);
	if (err >= 0) {
		domain->mappings++;
		nr_mappings++;
	}
	xa_unlock_irqrestore(&mappings, flags);

	if (err < 0) {
		free_mapping(map);
		return DMA_MAPPING_ERROR;
	}
	return (u64)id << 32 | offset_in_page(host);
}

static struct mapping *lookup(struct device *dev, u64 addr, size_t len, size_t *offset)
{
	struct mapping *map = xa_load(&mappings, upper_32_bits(addr));

	if (!map || map->dev != dev)
		return NULL;
	*offset = lower_32_bits(addr) - offset_in_page(map->host);
	return *offset <= map->len && len <= map->len - *offset ? map : NULL;
}

static void iommu_unmap(struct device *dev, dma_addr_t addr, size_t len,
			enum dma_data_direction dir, unsigned long attrs)
{
	struct shca_domain *domain = domain_of(dev);
	struct mapping *map;
	unsigned long flags;
	size_t offset;

	xa_lock_irqsave(&mappings, flags);
	map = lookup(dev, addr, 0, &offset);
	if (!map || offset || len != map->len || dir != map->dir)
		shca_violation(domain->hca, "DMA unmap of %zu bytes at %pad matches no mapping",
			       len, &addr);
	if (map) {
		__xa_erase(&mappings, upper_32_bits(addr));
		nr_mappings--;
		if (!--domain->mappings && !domain->hca)
			set_dma_ops(dev, NULL);
	}
	xa_unlock_irqrestore(&mappings, flags);

	if (!map)
		return;
	if (!(attrs & DMA_ATTR_SKIP_CPU_SYNC))
		bounce(map, 0, map->len, DMA_FROM_DEVICE);
	free_mapping(map);
}

static void hand_over(struct device *dev, dma_addr_t addr, size_t len, enum dma_data_direction dir,
		      enum dma_data_direction way)
{
	struct mapping *map;
	unsigned long flags;
	size_t offset;

	xa_lock_irqsave(&mappings, flags);
	map = lookup(dev, addr, len, &offset);
	if (!map || (map->dir != dir && map->dir != DMA_BIDIRECTIONAL))
		shca_violation(domain_of(dev)->hca,
			       "DMA sync of %zu bytes at %pad matches no mapping", len, &addr);
	else if (dir == way || dir == DMA_BIDIRECTIONAL)
		bounce(map, offset, len, way);
	xa_unlock_irqrestore(&mappings, flags);
}

static void iommu_sync_for_cpu(struct device *dev, dma_addr_t addr, size_t len,
			       enum dma_data_direction dir)
{
	hand_over(dev, addr, len, dir, DMA_FROM_DEVICE);
}

static void iommu_sync_for_device(struct device *dev, dma_addr_t addr, size_t len,
				  enum dma_data_direction dir)
{
	hand_over(dev, addr, len, dir, DMA_TO_DEVICE);
}

#ifdef HAVE_DMA_MAP_PHYS
static dma_addr_t iommu_map_phys(struct device *dev, phys_addr_t phys, size_t len,
				 enum dma_data_direction dir, unsigned long attrs)
{
	return map_memory(dev, phys_to_virt(phys), len, dir, domain_of(dev)->bounce);
}
#else
static dma_addr_t iommu_map_page(struct device *dev, struct page *page, unsigned long offset,
				 size_t len, enum dma_data_direction dir, unsigned long attrs)
{
	return map_memory(dev, page_address(page) + offset, len, dir, domain_of(dev)->bounce);
}
#endif

static void iommu_unmap_list(struct device *dev, struct scatterlist *list, int count,
			     enum dma_data_direction dir, unsigned long attrs)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		iommu_unmap(dev, sg_dma_address(sg), sg->length, dir, attrs);
}

static int iommu_map_list(struct device *dev, struct scatterlist *list, int count,
			  enum dma_data_direction dir, unsigned long attrs)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i) {
		sg->dma_address = map_memory(dev, sg_virt(sg), sg->length, dir,
					     domain_of(dev)->bounce);
		if (sg->dma_address == DMA_MAPPING_ERROR) {
			iommu_unmap_list(dev, list, i, dir, DMA_ATTR_SKIP_CPU_SYNC);
			return -ENOMEM;
		}
		sg_dma_len(sg) = sg->length;
	}
	return count;
}

static void iommu_sync_list_for_cpu(struct device *dev, struct scatterlist *list, int count,
				    enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		iommu_sync_for_cpu(dev, sg_dma_address(sg), sg->length, dir);
}

static void iommu_sync_list_for_device(struct device *dev, struct scatterlist *list, int count,
				       enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	for_each_sg(list, sg, count, i)
		iommu_sync_for_device(dev, sg_dma_address(sg), sg->length, dir);
}

static void *iommu_alloc(struct device *dev, size_t len, dma_addr_t *addr, gfp_t gfp,
			 unsigned long attrs)
{
	void *host = alloc_pages_exact(len, gfp | __GFP_ZERO);

	if (!host)
		return NULL;
	*addr = map_memory(dev, host, len, DMA_BIDIRECTIONAL, false);
	if (*addr == DMA_MAPPING_ERROR) {
		free_pages_exact(host, len);
		return NULL;
	}
	atomic_inc(&domain_of(dev)->coherent);
	return host;
}

static void iommu_free(struct device *dev, size_t len, void *host, dma_addr_t addr,
		       unsigned long attrs)
{
	atomic_dec(&domain_of(dev)->coherent);
	iommu_unmap(dev, addr, len, DMA_BIDIRECTIONAL, attrs);
	free_pages_exact(host, len);
}

static const struct dma_map_ops iommu_dma_ops = {
	.alloc = iommu_alloc,
	.free = iommu_free,
#ifdef HAVE_DMA_MAP_PHYS
	.map_phys = iommu_map_phys,
	.unmap_phys = iommu_unmap,
#else
	.map_page = iommu_map_page,
	.unmap_page = iommu_unmap,
#endif
	.map_sg = iommu_map_list,
	.unmap_sg = iommu_unmap_list,
	.sync_single_for_cpu = iommu_sync_for_cpu,
	.sync_single_for_device = iommu_sync_for_device,
	.sync_sg_for_cpu = iommu_sync_list_for_cpu,
	.sync_sg_for_device = iommu_sync_list_for_device,
};

bool shca_iommu_copy(struct device *dev, u64 addr, void *buf, u32 len, enum dma_data_direction dir)
{
	struct mapping *map;
	size_t offset;
	bool allowed;

	lockdep_assert_irqs_disabled();

	xa_lock(&mappings);
	map = lookup(dev, addr, len, &offset);
	allowed = map && (map->dir == dir || map->dir == DMA_BIDIRECTIONAL);
	if (allowed && map->nr_chunks)
		access_chunks(map, offset, buf, len, dir == DMA_FROM_DEVICE);
	else if (allowed)
		copy(map->host + offset, buf, len, dir == DMA_FROM_DEVICE);
	xa_unlock(&mappings);
	return allowed;
}

void *shca_iommu_coherent(struct device *dev, u64 addr, u32 len)
{
	struct mapping *map;
	void *host = NULL;
	size_t offset;

	lockdep_assert_irqs_disabled();

	xa_lock(&mappings);
	map = lookup(dev, addr, len, &offset);
	if (map && map->dir == DMA_BIDIRECTIONAL && !map->nr_chunks)
		host = map->host + offset;
	xa_unlock(&mappings);
	return host;
}

/*
 * All mappings if @dev is NULL. One device's leave out its coherent memory,
 * because mlx5 keeps a pool of that which never shrinks.
 */
int shca_iommu_mappings(struct device *dev)
{
	if (!dev)
		return READ_ONCE(nr_mappings);
	return READ_ONCE(domain_of(dev)->mappings) - atomic_read(&domain_of(dev)->coherent);
}

void shca_iommu_attach(struct device *dev)
{
	set_dma_ops(dev, &iommu_dma_ops);
}

/* A page pool may rightly unmap later, when sockets give its pages back. */
void shca_iommu_detach(struct device *dev)
{
	struct shca_domain *domain = domain_of(dev);

	xa_lock_irq(&mappings);
	domain->hca = NULL;
	if (!domain->mappings)
		set_dma_ops(dev, NULL);
	xa_unlock_irq(&mappings);
}

void shca_iommu_exit(void)
{
	struct mapping *map;
	unsigned long id;

	if (nr_mappings)
		shca_violation(NULL, "%d DMA mappings left at unload", nr_mappings);
	xa_for_each(&mappings, id, map) {
		set_dma_ops(map->dev, NULL);
		free_mapping(map);
	}
	xa_destroy(&mappings);
}
