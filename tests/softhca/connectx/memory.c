// SPDX-License-Identifier: GPL-2.0
/* The adapter's access to host memory: queues, doorbell records, and data under memory keys. */
#include "model.h"

struct mkey {
	struct cx_object obj;
	u32 key;
	u32 pd;
	bool physical;
	bool writable;
};

/* Coherent memory, or NULL if the driver has not mapped any there. */
void *cx_host_memory(struct cx_adapter *cx, u64 bus, u32 len, const char *what)
{
	void *host = shca_dma_coherent(cx->hca, bus, len);

	if (!host)
		shca_violation(cx->hca, "%s at %#llx is not mapped", what, bus);
	return host;
}

__be32 *cx_doorbell_record(struct cx_adapter *cx, u64 bus)
{
	return cx_host_memory(cx, bus, 2 * sizeof(__be32), "a doorbell record");
}

/* Reads the @list of pages, which ends the inbox @in. */
int cx_buffer_init(struct cx_object *obj, void *in, const __be64 *list, u32 log_page, u32 bytes)
{
	u32 shift = log_page + MLX5_ADAPTER_PAGE_SHIFT, count, i;
	struct cx_buffer *buffer = &obj->buffer;
	struct cx_adapter *cx = obj->cx;
	struct cx_page *page;

	if (shift >= BITS_PER_TYPE(bytes))
		return cx_refuse(cx, BAD_PARAM_ERR, "pages of 2^%u bytes", shift);
	count = DIV_ROUND_UP(bytes, BIT(shift));
	if (count && (void *)(list + count) > in + cx->inbox_len)
		return cx_refuse(cx, BAD_INP_LEN_ERR, "too few pages for %u bytes", bytes);
	buffer->pages = kmalloc_array(count, sizeof(*page), GFP_ATOMIC | __GFP_NOWARN);
	if (!buffer->pages)
		return MLX5_CMD_STAT_NO_RES_ERR;
	buffer->shift = shift;
	buffer->bytes = bytes;
	shca_add(cx->hca, SHCA_QUEUE_BYTES, bytes);

	for (i = 0; i < count; i++) {
		page = &buffer->pages[i];
		page->bus = be64_to_cpu(list[i]);
		page->host = cx_host_memory(cx, page->bus, min(bytes - (i << shift), 1U << shift),
					    "a queue");
		if (!page->host)
			return MLX5_CMD_STAT_BAD_PARAM_ERR;
	}
	return 0;
}

void cx_buffer_free(struct cx_object *obj)
{
	shca_add(obj->cx->hca, SHCA_QUEUE_BYTES, -(s64)obj->buffer.bytes);
	kfree(obj->buffer.pages);
}

/* As cx_buffer_at(), but NULL if the driver has freed the queue meanwhile. */
void *cx_buffer_to_write(struct cx_object *obj, u32 offset, u32 len)
{
	const struct cx_buffer *buffer = &obj->buffer;
	u64 page = buffer->pages[offset >> buffer->shift].bus;

	return cx_host_memory(obj->cx, page + (offset & (BIT(buffer->shift) - 1)), len,
			      "a queue's entry");
}

int cx_create_mkey(struct cx_adapter *cx, void *in, void *out)
{
	void *context = MLX5_ADDR_OF(create_mkey_in, in, memory_key_mkey_entry);
	struct mkey *mkey = cx_object_new(cx, CX_MKEY, sizeof(*mkey), out);
	int status = 0;

	if (!mkey)
		return MLX5_CMD_STAT_NO_RES_ERR;
	mkey->key = mkey->obj.id << 8 | MLX5_GET(mkc, context, mkey_7_0);
	mkey->pd = MLX5_GET(mkc, context, pd);
	mkey->physical = MLX5_GET(mkc, context, access_mode_1_0) == MLX5_MKC_ACCESS_MODE_PA &&
			 MLX5_GET(mkc, context, length64);
	mkey->writable = MLX5_GET(mkc, context, lw);
	if (!cx_object_use(&mkey->obj, CX_PD, mkey->pd))
		status = cx_refuse(cx, BAD_RES_ERR, "a memory key with no PD");
	return cx_object_finish(&mkey->obj, status);
}

/* Only keys for all of memory work, such as a PD's local_dma_lkey. */
bool cx_copy_data(struct cx_adapter *cx, u32 pd, const struct mlx5_wqe_data_seg *seg, u32 offset,
		  void *buf, u32 len, enum dma_data_direction dir)
{
	u64 bus = be64_to_cpu(seg->addr) + offset;
	bool sending = dir == DMA_TO_DEVICE;
	u32 key = be32_to_cpu(seg->lkey);
	struct mkey *mkey;

	mkey = cx_object_find(cx, CX_MKEY, key >> 8);
	if (!mkey || mkey->key != key || mkey->pd != pd || !mkey->physical ||
	    !(sending || mkey->writable)) {
		shca_violation(cx->hca, "bad lkey %#x in PD %#x", key, pd);
		return false;
	}
	if (shca_dma_copy(cx->hca, bus, buf, len, dir))
		return true;
	shca_violation(cx->hca, "%u bytes at %#llx are not mapped for %s", len, bus,
		       sending ? "sending" : "receiving");
	return false;
}
