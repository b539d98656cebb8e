#pragma once

#include <sys/types.h>

/* A uid's name, or its number in decimal if the host has none for it. The caller frees it. The
 * look-up may go over a network, so daemons make it at start-up or on a worker. */
char *user_name(uid_t uid);
