// SPDX-License-Identifier: GPL-2.0
/* One switch port as a character device, which user space joins to another machine's. */
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/vmalloc.h>

#include "softhca.h"

#define FRAME_MAGIC	0x53484331
#define QUEUE_BYTES	SZ_4M
/* Above this, data waits in its QP. The rest is for MADs and ACKs, which cannot wait. */
#define CONGESTED_BYTES	SZ_256K

/* Beside the packets' own opcodes. */
enum { FRAME_HELLO = 0x80, FRAME_WELCOME };

struct frame {
	__be32 magic;
	__be32 len;
	u8 opcode;
	u8 flags;
	u8 sl;
	u8 rnr_timer;
	__be16 slid;
	__be16 dlid;
	__be16 pkey;
	__be16 mtu;
	__be32 src_qpn;
	__be32 dest_qpn;
	__be32 qkey;
	__be32 psn;
	__be32 imm;
	__be64 remote_addr;
	__be32 rkey;
	__be32 remote_len;
	struct ib_grh grh;
};

/* What one writer has handed over of the next frame. */
struct inbox {
	struct mutex lock;	/* among threads that share the file */
	size_t filled;
	struct frame frame;
	u8 payload[SHCA_MAX_MESSAGE];
};

static DEFINE_MUTEX(reader_lock);
static DECLARE_WAIT_QUEUE_HEAD(readable);
static DECLARE_KFIFO_PTR(outbox, u8);	/* filled under the fabric lock */
static void *outbox_memory;
static bool has_reader;			/* under the fabric lock */

bool shca_trunk_congested(void)
{
	return kfifo_len(&outbox) > CONGESTED_BYTES;
}

void shca_trunk_send(const struct shca_packet *pkt)
{
	struct frame frame = {
		.magic = cpu_to_be32(FRAME_MAGIC),
		.len = cpu_to_be32(pkt->len),
		.opcode = pkt->opcode,
		.flags = pkt->flags,
		.sl = pkt->sl,
		.rnr_timer = pkt->rnr_timer,
		.slid = cpu_to_be16(pkt->slid),
		.dlid = cpu_to_be16(pkt->dlid),
		.pkey = cpu_to_be16(pkt->pkey),
		.mtu = cpu_to_be16(pkt->mtu),
		.src_qpn = cpu_to_be32(pkt->src_qpn),
		.dest_qpn = cpu_to_be32(pkt->dest_qpn),
		.qkey = cpu_to_be32(pkt->qkey),
		.psn = cpu_to_be32(pkt->psn),
		.imm = pkt->imm,
		.grh = pkt->grh,
		.rkey = cpu_to_be32(pkt->remote.lkey),
		.remote_addr = cpu_to_be64(pkt->remote.addr),
		.remote_len = cpu_to_be32(pkt->remote.length),
	};

	lockdep_assert_held(&shca_fabric_lock);

	if (kfifo_avail(&outbox) < sizeof(frame) + pkt->len)
		return;
	kfifo_in(&outbox, (u8 *)&frame, sizeof(frame));
	if (pkt->len)
		kfifo_in(&outbox, (const u8 *)pkt->data, pkt->len);
	wake_up_interruptible(&readable);
}

static void send_control(u8 opcode)
{
	struct shca_packet pkt = { .opcode = opcode };

	shca_trunk_send(&pkt);
}

static void receive_frame(const struct frame *frame, const void *payload)
{
	struct shca_packet pkt = {
		.opcode = frame->opcode,
		.flags = frame->flags,
		.sl = frame->sl,
		.rnr_timer = frame->rnr_timer,
		.slid = be16_to_cpu(frame->slid),
		.dlid = be16_to_cpu(frame->dlid),
		.pkey = be16_to_cpu(frame->pkey),
		.mtu = be16_to_cpu(frame->mtu),
		.src_qpn = be32_to_cpu(frame->src_qpn),
		.dest_qpn = be32_to_cpu(frame->dest_qpn),
		.qkey = be32_to_cpu(frame->qkey),
		.psn = be32_to_cpu(frame->psn),
		.imm = frame->imm,
		.grh = frame->grh,
		.remote.lkey = be32_to_cpu(frame->rkey),
		.remote.addr = be64_to_cpu(frame->remote_addr),
		.remote.length = be32_to_cpu(frame->remote_len),
		.len = be32_to_cpu(frame->len),
		.data = payload,
	};
	unsigned long flags = shca_lock();

	if (pkt.opcode < SHCA_NR_OPS) {
		shca_switch_receive(SHCA_TRUNK_PORT, &pkt);
	} else if (has_reader) {
		if (pkt.opcode == FRAME_HELLO) {
			/* The far end has started afresh. */
			shca_switch_set_cable(SHCA_TRUNK_PORT, false);
			send_control(FRAME_WELCOME);
		}
		shca_switch_set_cable(SHCA_TRUNK_PORT, true);
	}
	shca_unlock(flags);
}

static bool frame_ok(const struct frame *frame)
{
	return frame->magic == cpu_to_be32(FRAME_MAGIC) &&
	       be32_to_cpu(frame->len) <= SHCA_MAX_MESSAGE &&
	       (frame->opcode < SHCA_NR_OPS || frame->opcode == FRAME_HELLO ||
		frame->opcode == FRAME_WELCOME);
}

/* Takes bytes up to the end of the header or of the payload. */
static ssize_t fill_inbox(struct inbox *in, const char __user *buf, size_t len)
{
	const size_t header = sizeof(in->frame);
	void *to;

	if (in->filled < header) {
		to = (void *)&in->frame + in->filled;
		len = min(len, header - in->filled);
	} else {
		to = in->payload + in->filled - header;
		len = min(len, header + be32_to_cpu(in->frame.len) - in->filled);
	}
	if (copy_from_user(to, buf, len))
		return -EFAULT;
	in->filled += len;

	if (in->filled == header && !frame_ok(&in->frame)) {
		in->filled = 0;
		return shca_refuse(-EPROTO, "the trunk was given something that is not a frame");
	}
	if (in->filled == header + be32_to_cpu(in->frame.len)) {
		receive_frame(&in->frame, in->payload);
		in->filled = 0;
	}
	return len;
}

static ssize_t trunk_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct inbox *in = file->private_data;
	ssize_t taken = 0;
	size_t done;

	mutex_lock(&in->lock);
	for (done = 0; done < len; done += taken) {
		taken = fill_inbox(in, buf + done, len - done);
		if (taken < 0)
			break;
		cond_resched();
	}
	mutex_unlock(&in->lock);
	return taken < 0 ? taken : len;
}

static ssize_t trunk_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	unsigned int copied = 0;
	unsigned long flags;
	int err;

	while (len && !copied) {
		if (file->f_flags & O_NONBLOCK && kfifo_is_empty(&outbox))
			return -EAGAIN;
		err = wait_event_interruptible(readable, !kfifo_is_empty(&outbox));
		if (err)
			return err;

		mutex_lock(&reader_lock);
		err = kfifo_to_user(&outbox, buf, len, &copied);
		mutex_unlock(&reader_lock);
		if (err)
			return err;
	}

	flags = shca_lock();
	if (!shca_trunk_congested())
		shca_engine_unpark();
	shca_unlock(flags);
	return copied;
}

static __poll_t trunk_poll(struct file *file, poll_table *wait)
{
	poll_wait(file, &readable, wait);
	return EPOLLOUT | EPOLLWRNORM | (kfifo_is_empty(&outbox) ? 0 : EPOLLIN | EPOLLRDNORM);
}

static int become_reader(void)
{
	unsigned long flags = shca_lock();
	int err = -EBUSY;

	if (!has_reader) {
		has_reader = true;
		send_control(FRAME_HELLO);
		err = 0;
	}
	shca_unlock(flags);
	return err;
}

static int trunk_open(struct inode *inode, struct file *file)
{
	struct inbox *in = NULL;
	int err;

	if (file->f_mode & FMODE_WRITE) {
		in = vzalloc(sizeof(*in));
		if (!in)
			return -ENOMEM;
		mutex_init(&in->lock);
	}
	err = file->f_mode & FMODE_READ ? become_reader() : 0;
	if (err) {
		vfree(in);
		return err;
	}
	file->private_data = in;
	return stream_open(inode, file);
}

static int trunk_release(struct inode *inode, struct file *file)
{
	unsigned long flags;

	vfree(file->private_data);
	if (!(file->f_mode & FMODE_READ))
		return 0;

	flags = shca_lock();
	has_reader = false;
	shca_switch_set_cable(SHCA_TRUNK_PORT, false);
	kfifo_reset(&outbox);
	shca_engine_unpark();
	shca_unlock(flags);
	return 0;
}

static const struct file_operations trunk_fops = {
	.owner = THIS_MODULE,
	.open = trunk_open,
	.release = trunk_release,
	.read = trunk_read,
	.write = trunk_write,
	.poll = trunk_poll,
};

static struct miscdevice trunk_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "softhca-trunk",
	.fops = &trunk_fops,
	.mode = 0600,
};

int shca_trunk_init(void)
{
	int err;

	outbox_memory = vmalloc(QUEUE_BYTES);
	if (!outbox_memory)
		return -ENOMEM;
	err = kfifo_init(&outbox, outbox_memory, QUEUE_BYTES) ?: misc_register(&trunk_device);
	if (err)
		vfree(outbox_memory);
	return err;
}

void shca_trunk_exit(void)
{
	misc_deregister(&trunk_device);
	vfree(outbox_memory);
}
