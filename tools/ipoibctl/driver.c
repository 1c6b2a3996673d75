// SPDX-License-Identifier: GPL-2.0
/* Finds out which ib_ipoib is loaded. */

#include <stdio.h>
#include <unistd.h>

#include "ipoibctl.h"

#define MODULE_DIR	"/sys/module/ib_ipoib"
#define VERSION_FILE	MODULE_DIR "/version"

/* NULL if ours is loaded. A version would not tell, since OFED's driver has one too. */
const struct trouble *driver_trouble(void)
{
	static const struct trouble not_loaded = {
		.kind = "driver",
		.cause = "not-loaded",
		.message = "ib_ipoib is not loaded",
		.remedy = "run modprobe ib_ipoib",
	}, other_driver = {
		.kind = "driver",
		.cause = "other-driver",
		.message = "the loaded ib_ipoib is not ipoib-cm's",
		.remedy = "install ipoib-cm for this kernel, and reload the module",
	};

	if (ipoib_is_loaded())
		return NULL;
	return access(MODULE_DIR, F_OK) ? &not_loaded : &other_driver;
}

/* Ours must be loaded. */
const char *driver_version(void)
{
	FILE *file = fopen(VERSION_FILE, "r");
	static char version[64];

	if (!file || fscanf(file, "%63s", version) != 1)
		err(EXIT_FAILURE, VERSION_FILE);
	fclose(file);
	return version;
}
