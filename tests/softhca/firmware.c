// SPDX-License-Identifier: GPL-2.0
/* The verbs that are firmware commands: what they cost, and how they fail. */
#include <linux/delay.h>

#include "softhca.h"

void shca_firmware_init(struct shca_firmware *fw, u32 command_us)
{
	/* Unlike a mutex, a semaphore serves its waiters strictly in order. */
	sema_init(&fw->turn, 1);
	spin_lock_init(&fw->lock);
	fw->command_us = command_us;
}

void shca_firmware_set_time(struct shca_firmware *fw, u32 command_us)
{
	spin_lock(&fw->lock);
	WRITE_ONCE(fw->command_us, command_us);
	if (command_us)
		WRITE_ONCE(fw->waiting_max, fw->waiting);
	spin_unlock(&fw->lock);
}

static void count_waiting(struct shca_firmware *fw, int change)
{
	spin_lock(&fw->lock);
	WRITE_ONCE(fw->waiting, fw->waiting + change);
	WRITE_ONCE(fw->waiting_max, max(fw->waiting_max, fw->waiting));
	spin_unlock(&fw->lock);
}

/* Does what a firmware command does to its caller: allocates, and sleeps. */
void shca_verb_sleep(struct shca *hca)
{
	struct shca_firmware *fw = &hca->firmware;
	u32 us;

	might_sleep();
	kfree(kmalloc(L1_CACHE_BYTES, GFP_KERNEL | __GFP_NOWARN));
	shca_inc(hca, SHCA_COMMANDS);
	if (!READ_ONCE(fw->command_us) && !READ_ONCE(fw->waiting))
		return;

	count_waiting(fw, 1);
	down(&fw->turn);
	us = READ_ONCE(fw->command_us);
	/* A provider does not wait for firmware that it knows to be dead. */
	if (us && !READ_ONCE(hca->fatal))
		usleep_range(us, us + us / 64);
	count_waiting(fw, -1);
	up(&fw->turn);
}

int shca_verb_enter(struct shca *hca, enum shca_verb verb)
{
	shca_verb_sleep(hca);
	if (READ_ONCE(hca->fatal))
		return shca_died_as_mlx5(hca) ? -ENOLINK : -EIO;
	return shca_verb_fails(hca, verb) ? -ENOMEM : 0;
}
