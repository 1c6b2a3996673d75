// SPDX-License-Identifier: GPL-2.0
/* The module, and the commands that add and remove HCAs. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "queues.h"

enum { ADD, REMOVE, REBOOT };

static const char *const command_names[] = { "add", "remove", "reboot", NULL };

static DEFINE_MUTEX(control_lock);
static LIST_HEAD(hcas);

static struct shca *find(const char *name)
{
	struct shca *hca;

	list_for_each_entry(hca, &hcas, node)
		if (!strcmp(hca->name, name))
			return hca;
	return NULL;
}

static int start(const char *name, const struct shca_options *opt, const u8 *switch_ports)
{
	struct shca *hca = shca_create(name, opt, switch_ports);

	if (IS_ERR(hca))
		return PTR_ERR(hca);
	list_add(&hca->node, &hcas);
	shca_debugfs_add(hca);
	return 0;
}

static void stop(struct shca *hca)
{
	debugfs_remove_recursive(hca->dir);
	list_del(&hca->node);
	shca_destroy(hca);
}

static int add(const char *name, char *line)
{
	u8 anywhere[SHCA_MAX_PORTS] = {};
	struct shca_options opt;

	if (*name == '.' || strlen(name) >= IB_DEVICE_NAME_MAX || strpbrk(name, "/%="))
		return shca_refuse(-EINVAL, "'%s' cannot name an HCA", name);
	if (shca_debugfs_has(name))
		return shca_refuse(-EEXIST, "the name %s is taken", name);

	shca_options_init(&opt);
	return shca_options_parse(&opt, line) ?: start(name, &opt, anywhere);
}

static int restart(struct shca *hca, const char *name, char *line)
{
	u8 switch_ports[SHCA_MAX_PORTS] = {};
	struct shca_options opt = hca->opt;
	unsigned long flags;
	int i, err;

	err = shca_options_parse(&opt, line);
	if (err)
		return err;
	if (opt.ports != hca->opt.ports)
		return shca_refuse(-EINVAL, "a reboot cannot change the number of ports");

	flags = shca_lock();
	for (i = 0; i < opt.ports; i++) {
		switch_ports[i] = hca->ports[i].switch_port;
		shca_switch_set_cable(switch_ports[i], false);
	}
	shca_unlock(flags);

	stop(hca);
	return start(name, &opt, switch_ports);
}

static int run_command(int command, const char *name, char *line)
{
	struct shca *hca = find(name);

	if (command == ADD)
		return add(name, line);
	if (!hca)
		return shca_refuse(-ENODEV, "there is no HCA named %s", name);
	if (command == REBOOT)
		return restart(hca, name, line);
	if (*shca_next_word(&line))
		return shca_refuse(-EINVAL, "remove takes only a name");
	stop(hca);
	return 0;
}

int shca_control(char *line)
{
	int command = shca_parse_word("command", command_names, shca_next_word(&line));
	const char *name = shca_next_word(&line);
	int err;

	if (command < 0)
		return command;
	if (!*name)
		return shca_refuse(-EINVAL, "%s needs a name", command_names[command]);

	mutex_lock(&control_lock);
	err = run_command(command, name, line);
	mutex_unlock(&control_lock);
	return err;
}

static int __init shca_init(void)
{
	int err;

	shca_engine_init();
	shca_rules_seed(1);
	err = shca_switch_init();
	if (err)
		return err;
	err = shca_events_init();
	if (err)
		goto exit_switch;
	err = shca_trunk_init();
	if (err)
		goto exit_events;
	err = shca_sriov_init();
	if (err)
		goto exit_trunk;
	shca_debugfs_init();
	return 0;

exit_trunk:
	shca_trunk_exit();
exit_events:
	shca_events_exit();
exit_switch:
	shca_switch_exit();
	return err;
}

static void __exit shca_exit(void)
{
	while (!list_empty(&hcas))
		stop(list_first_entry(&hcas, struct shca, node));
	shca_debugfs_exit();
	shca_sriov_exit();
	shca_rules_release(NULL);
	shca_switch_exit();
	shca_engine_exit();
	shca_clock_exit();
	shca_trunk_exit();
	shca_events_exit();
	shca_iommu_exit();
}

module_init(shca_init);
module_exit(shca_exit);

MODULE_DESCRIPTION("Software InfiniBand HCA and switch for testing kernel consumers");
MODULE_LICENSE("GPL");
