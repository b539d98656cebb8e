#include "cli/local/cgroups.h"

#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/kernel/cgroup.h"
#include "common/kernel/pseudofile.h"

static char *find_own_v2(void)
{
    return cgroup_memory_is_v1() ? NULL : cgroup_find_own(NULL, &(struct error){0});
}

/* What a cgroup namespace shows as its root has this file, and none of the real root's freedom. */
static bool is_root(const char *cgroup)
{
    return !pseudofile_exists(cgroup, "cgroup.type");
}

static bool holds_only_this_process(const char *cgroup)
{
    AUTO_FREE char *members = pseudofile_read(cgroup, "cgroup.procs", &(struct error){0});
    AUTO_FREE char *self = xasprintf("%d\n", getpid());
    return members && text_equal(members, self);
}

static bool can_divide(const char *cgroup)
{
    return access(cgroup, W_OK) == 0 && cgroup_has_controller(cgroup, "memory") &&
           (is_root(cgroup) || holds_only_this_process(cgroup));
}

bool cgroups_need_delegation(void)
{
    AUTO_FREE char *own = find_own_v2();
    return own && !can_divide(own);
}

/* It is named for the cluster's directory, so a run takes over what a killed one left. */
static int create_top_in_root(struct cgroups *cgroups, const char *directory, struct error *err)
{
    struct stat status;
    if (stat(directory, &status) < 0)
        return error_errno(err, "examine %s", directory);
    if (cgroup_share_controllers(cgroups->origin, err) < 0)
        return -1;
    cgroups->top = arena_printf(&cgroups->arena, "%s/elastane-local-%jx-%jx", cgroups->origin,
                                (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return cgroup_create(cgroups->top, err);
}

static const char *create_child(struct cgroups *cgroups, const char *name, struct error *err)
{
    const char *child = arena_printf(&cgroups->arena, "%s/%s", cgroups->top, name);
    if (cgroup_create(child, err) < 0)
        return NULL;
    ARENA_APPEND(&cgroups->arena, cgroups->children.items, cgroups->children.count, child);
    return child;
}

static int vacate_top(struct cgroups *cgroups, struct error *err)
{
    const char *leaf = create_child(cgroups, "elastane-local", err);
    if (!leaf || cgroup_enter(leaf, err) < 0)
        return -1;
    return cgroup_share_controllers(cgroups->top, err);
}

static int place_node(struct cgroups *cgroups, struct daemon *node, struct error *err)
{
    const char *given = create_child(cgroups, node->name.text, err);
    if (!given)
        return -1;
    node->cgroup = arena_printf(&cgroups->arena, "%s" CGROUP_NMD_LEAF, given);
    return cgroup_create(node->cgroup, err);
}

static int divide(struct cgroups *cgroups, struct daemon *nodes, size_t count, struct error *err)
{
    if (!is_root(cgroups->origin))
        cgroups->top = cgroups->origin;
    else if (create_top_in_root(cgroups, nodes->directory, err) < 0)
        return -1;

    if (vacate_top(cgroups, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (place_node(cgroups, &nodes[i], err) < 0)
            return -1;
    return 0;
}

int cgroups_create(struct cgroups *cgroups, struct daemon *nodes, size_t count, struct error *err)
{
    AUTO_FREE char *own = find_own_v2();
    if (!own || !can_divide(own))
        return 0;
    cgroups->origin = arena_strdup(&cgroups->arena, own);
    if (divide(cgroups, nodes, count, err) == 0)
        return 0;

    for (size_t i = 0; i < count; i++)
        nodes[i].cgroup = NULL;
    cgroups_remove(cgroups, &(struct error){0});
    return -1;
}

static int remove_own_top(const struct cgroups *cgroups, struct error *err)
{
    return cgroup_enter(cgroups->origin, err) < 0 ? -1 : cgroup_remove(cgroups->top, err);
}

/* The first child is this process's leaf. The others must go before the controllers can. */
static int restore_origin(const struct cgroups *cgroups, struct error *err)
{
    struct text_list children = cgroups->children;
    if (children.count == 0)
        return 0;
    for (size_t i = 1; i < children.count; i++)
        if (cgroup_remove(children.items[i], err) < 0)
            return -1;
    if (cgroup_withdraw_controllers(cgroups->origin, err) < 0 ||
        cgroup_enter(cgroups->origin, err) < 0)
        return -1;
    return cgroup_remove(children.items[0], err);
}

int cgroups_remove(struct cgroups *cgroups, struct error *err)
{
    int result = 0;
    if (cgroups->top)
        result = cgroups->top == cgroups->origin ? restore_origin(cgroups, err)
                                                 : remove_own_top(cgroups, err);
    arena_clear(&cgroups->arena);
    *cgroups = (struct cgroups){0};
    return result;
}
