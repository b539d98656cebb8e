#include "rm/core/sched/group.h"

#include "rm/core/model/application.h"
#include "rm/core/sched/limits.h"

static struct resources headroom_beside(const struct group *group, struct resources used)
{
    /* However small a user's limit, it allows one container. */
    if (group->kind == GROUP_USER && resources_are_none(used))
        return UNLIMITED_RESOURCES;
    return resources_excess(group->limit, used);
}

struct resources group_headroom(const struct group *group)
{
    return headroom_beside(group, group_used(group));
}

struct resources group_total_headroom(const struct group *group)
{
    struct resources headroom = UNLIMITED_RESOURCES;
    for (; group; group = group->parent)
        headroom = resources_min(headroom, group_headroom(group));
    return headroom;
}

const struct group *group_blocker(const struct group *group, struct resources size)
{
    while (group && resources_fit(size, group_headroom(group)))
        group = group->parent;
    return group;
}

const struct group *group_charge_blocker(const struct group *group, struct resources size)
{
    while (group && resources_fit(size, headroom_beside(group, group->charged)))
        group = group->parent;
    return group;
}

static int64_t fixed_point(double share)
{
    return (int64_t)MIN(share * 1e9, 1e18);
}

static struct rank rank_of(const struct rm *rm, const struct group *group, enum lane lane)
{
    if (group->kind == GROUP_QUEUE) {
        const struct queue *queue = CONTAINER_OF(group, struct queue, group);
        bool only_borrows = queue->guarantee.amounts[RESOURCE_MEMORY] == 0;
        return (struct rank){only_borrows, fixed_point(queue_share(rm, queue, group_used(group))),
                             queue->serial};
    }
    if (group->kind == GROUP_USER)
        return fit_index_first(&group->members[lane])->rank;

    const struct application *app = CONTAINER_OF(group, struct application, group);
    bool is_fair = app->queue->spec->order == ORDER_FAIR;
    double share = is_fair ? dominant_share(rm, group_used(group), &rm->fair_scale) : 0;
    return (struct rank){-(int64_t)app->priority, fixed_point(share), app->id.number};
}

static bool wants_a_turn(const struct rm *rm, const struct group *group, enum lane lane)
{
    if (!group->members[lane].count)
        return false;
    if (group->kind == GROUP_APPLICATION) {
        /* A grow that a limit holds back is not overtaken by its own application's asks. */
        bool is_admitted = CONTAINER_OF(group, struct application, group)->is_admitted;
        return is_admitted && (lane == LANE_GROWS || !group->members[LANE_GROWS].count);
    }
    /* Near its limit it must be exact, or each search would look into it in vain. */
    return resources_fit(rm->largest_container, group_headroom(group)) ||
           group_next_ask(rm, group, lane, UNLIMITED_RESOURCES, NULL, NULL);
}

void group_reindex(struct rm *rm, struct group *group)
{
    for (enum lane lane = 0; group->parent && lane < LANES; lane++) {
        struct fit_index *siblings = &group->parent->members[lane];
        if (wants_a_turn(rm, group, lane))
            fit_index_put(siblings, &group->entries[lane], group, rank_of(rm, group, lane),
                          fit_index_largest(&group->members[lane]));
        else
            fit_index_remove(siblings, &group->entries[lane]);
    }
    if (group->kind == GROUP_USER)
        queue_user_reindexed(CONTAINER_OF(group, struct queue_user, group));
    rm->may_serve_more = true;
}

void group_refresh(struct rm *rm, struct group *group)
{
    for (; group; group = group->parent)
        group_reindex(rm, group);
}

void group_book(struct rm *rm, struct group *group, struct resources charged,
                struct resources reserved)
{
    for (; group; group = group->parent) {
        group->charged = resources_add(group->charged, charged);
        group->reserved = resources_add(group->reserved, reserved);
        group_reindex(rm, group);
    }
}

void group_attach(struct rm *rm, struct group *group, struct group *parent)
{
    for (enum lane lane = 0; group->parent && lane < LANES; lane++)
        fit_index_remove(&group->parent->members[lane], &group->entries[lane]);
    group_book(rm, group->parent, resources_negate(group->charged),
               resources_negate(group->reserved));
    group->parent = parent;
    group_reindex(rm, group);
    group_book(rm, parent, group->charged, group->reserved);
}

struct descent {
    const struct rm *rm;
    enum lane lane;
    struct resources room;
    fit_filter filter;
    void *context;
};

static void *descend(void *member, void *context)
{
    const struct descent *descent = context;
    return group_next_ask(descent->rm, member, descent->lane, descent->room, descent->filter,
                          descent->context);
}

static void *descend_if_within_share(void *member, void *context)
{
    const struct descent *descent = context;
    const struct queue_user *user = CONTAINER_OF(member, struct queue_user, group);
    return queue_user_has_share(descent->rm, user) ? NULL : descend(member, context);
}

struct ask *group_next_ask(const struct rm *rm, const struct group *group, enum lane lane,
                           struct resources room, fit_filter filter, void *context)
{
    const struct fit_index *members = &group->members[lane];
    struct descent descent = {rm, lane, resources_min(room, group_headroom(group)), filter,
                              context};
    struct resources at_most = resources_negate(descent.room);
    if (group->kind == GROUP_APPLICATION)
        return fit_index_find(members, at_most, filter, context);

    /* A user who has an equal share already is served only if no other can be. */
    struct ask *ask = NULL;
    if (group->kind == GROUP_QUEUE && members->count > 1 &&
        queue_shares_among_users(CONTAINER_OF(group, struct queue, group)))
        ask = fit_index_find(members, at_most, descend_if_within_share, &descent);
    return ask ?: fit_index_find(members, at_most, descend, &descent);
}
