/* Whom a container runs as. */
#pragma once

#include "nm/runner/host.h"

struct account {
    const char *name;
    const char *home; /* NULL if the host has no entry for the account */
    uid_t uid;
    gid_t gid;
    const gid_t *groups;
    size_t group_count;
};

/* Refuses a user for whom this node may not run containers. It may block on the network. */
int account_for_user(const struct host *host, const char *user, struct arena *arena,
                     struct account *ret, struct error *err);
