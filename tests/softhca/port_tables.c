// SPDX-License-Identifier: GPL-2.0
/* Commands that change a port's GUID and P_Key tables. */
#include <rdma/ib_sa.h>

#include "softhca.h"

#define SA_TIMEOUT_MS 30000

struct alias_request {
	struct ib_sa_guidinfo_rec rec;
	struct completion done;
	int status;
};

static __be64 *guids_of(struct ib_sa_guidinfo_rec *rec)
{
	return (__be64 *)rec->guid_info_list;
}

static void alias_answered(int status, struct ib_sa_guidinfo_rec *answer, void *context)
{
	struct alias_request *req = context;

	req->status = status;
	if (!status)
		req->rec = *answer;
	complete(&req->done);
}

/* As mlx4 does, ask the SA, so that it knows the alias in joins and paths. */
static int request_alias(struct shca_port *port, u8 index, __be64 guid)
{
	struct alias_request req = { .rec.lid = cpu_to_be16(READ_ONCE(port->link.lid)) };
	struct ib_sa_client client;
	struct ib_sa_query *query;
	int err;

	guids_of(&req.rec)[index] = guid;
	init_completion(&req.done);
	ib_sa_register_client(&client);
	err = ib_sa_guid_info_rec_query(&client, &port->hca->ibdev, port->num, &req.rec,
					IB_SA_GUIDINFO_REC_LID | IB_SA_GUIDINFO_REC_BLOCK_NUM |
					IB_SA_COMP_MASK(4 + index), IB_MGMT_METHOD_SET,
					SA_TIMEOUT_MS, GFP_KERNEL, alias_answered, &req, &query);
	if (err >= 0) {
		wait_for_completion(&req.done);
		err = req.status;
	}
	ib_sa_unregister_client(&client);

	if (err)
		return shca_refuse(err, "the SA did not take the alias: %pe", ERR_PTR(err));
	if (guids_of(&req.rec)[index] != guid)
		return shca_refuse(-EADDRINUSE, "the SA refused that alias");
	return 0;
}

static void set_guid(struct shca_port *port, u8 index, u64 guid)
{
	if (port->link.guids[index] == cpu_to_be64(guid))
		return;
	WRITE_ONCE(port->link.guids[index], cpu_to_be64(guid));
	shca_port_dispatch(port, IB_EVENT_GID_CHANGE);
}

int shca_write_alias(struct shca_port *port, char *line)
{
	unsigned long flags;
	u64 guid;
	u8 index;
	int err;

	if (kstrtou8(shca_next_word(&line), 0, &index) || !index || index >= SHCA_GUIDS ||
	    kstrtou64(skip_spaces(line), 16, &guid))
		return shca_refuse(-EINVAL, "alias takes an index, 1 to %d, and a GUID in hex",
				   SHCA_GUIDS - 1);

	/* OpenSM will not delete an alias that is in a group, so it is not told of a removal. */
	err = guid ? request_alias(port, index, cpu_to_be64(guid)) : 0;
	if (err)
		return err;

	flags = shca_lock();
	set_guid(port, index, guid);
	shca_unlock(flags);
	return 0;
}

void shca_show_guid(struct shca_port *port, struct seq_file *seq)
{
	seq_printf(seq, "0x%016llx\n", be64_to_cpu(READ_ONCE(port->link.guids[0])));
}

int shca_write_guid(struct shca_port *port, char *line)
{
	unsigned long flags;
	u64 guid;
	int err;

	if (kstrtou64(line, 16, &guid) || !guid)
		return shca_refuse(-EINVAL, "guid takes a GUID in hex, and not 0");

	flags = shca_lock();
	err = port->link.state == IB_PORT_DOWN ? 0 : -EBUSY;
	if (!err)
		set_guid(port, 0, guid);
	shca_unlock(flags);
	return err ? shca_refuse(err, "a port's GUID can change only while its link is down") : 0;
}

int shca_write_pkeys(struct shca_port *port, char *line)
{
	__be16 pkeys[SHCA_MAX_PKEYS] = {};
	unsigned long flags;
	const char *word;
	u32 count = 0;
	u16 pkey;

	while (*(word = shca_next_word(&line))) {
		if (count == port->link.nr_pkeys || kstrtou16(word, 16, &pkey))
			return shca_refuse(-EINVAL, "pkeys takes up to %u keys in hex",
					   port->link.nr_pkeys);
		pkeys[count++] = cpu_to_be16(pkey);
	}

	flags = shca_lock();
	memcpy(port->link.pkeys, pkeys, sizeof(pkeys));
	shca_port_dispatch(port, IB_EVENT_PKEY_CHANGE);
	shca_unlock(flags);
	return 0;
}
