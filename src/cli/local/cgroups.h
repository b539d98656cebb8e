/* On cgroup v2 each nmd needs a cgroup to itself, and no process may sit above it but in the root:
 *
 *     top/
 *         elastane-local/             this process and rmd
 *         nmd-1/elastane-daemon/      nmd-1, which puts its containers' cgroups in nmd-1/
 *
 * The top is the cgroup in which this process began. The root may serve several clusters at once,
 * so there each makes a top of its own. */
#pragma once

#include "cli/local/process.h"
#include "common/base/arena.h"

struct cgroups {
    struct arena arena;
    const char *origin, *top; /* NULL while there is nothing to remove */
    struct text_list children;
};

/* Whether the host has cgroup v2, and this process a cgroup that it may not divide. */
bool cgroups_need_delegation(void);

/* Moves this process, and sets each node's `cgroup`. Does nothing on v1, or where delegation is
 * needed, or if it fails. */
int cgroups_create(struct cgroups *cgroups, struct daemon *nodes, size_t count, struct error *err);

/* Puts all back as it was, once the daemons have ended. */
int cgroups_remove(struct cgroups *cgroups, struct error *err);
