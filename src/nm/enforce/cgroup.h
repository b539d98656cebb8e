/* What both versions of cgroups have in common. A cgroup is known by its directory. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

/* This process's cgroup in the v1 hierarchy of `controller`, or in the v2 hierarchy if that is
 * NULL. The caller frees it. */
char *cgroup_find_own(const char *controller, struct error *err);

/* Succeeds if it exists already. */
int cgroup_create(const char *cgroup, struct error *err);

typedef int (*cgroup_visitor)(const char *cgroup, struct error *err);

/* Visits a cgroup and all beneath it, children first. One that does not exist is skipped. */
int cgroup_walk(const char *cgroup, cgroup_visitor visit, struct error *err);

/* With all beneath it. Fails with EBUSY while any has a process. */
int cgroup_remove(const char *cgroup, struct error *err);

/* The least of `cpu_time_us` and what `quota_of` gives for a cgroup and each one above it. */
int64_t cgroup_least_quota(const char *cgroup, int64_t (*quota_of)(const char *cgroup),
                           int64_t cpu_time_us);
