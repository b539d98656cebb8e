#pragma once

#include <sys/types.h>

#include "common/base/arena.h"
#include "common/base/text.h"

/* A uid's name, or its number in decimal if the host has none for it. The caller frees it. The
 * look-up may go over a network, so daemons make it at start-up or on a worker. */
char *user_name(uid_t uid);

/* The names of a user's groups, the primary one first; none if the host does not know the user. It
 * may block as user_name() does. */
struct text_list user_groups(struct arena *arena, const char *user);
