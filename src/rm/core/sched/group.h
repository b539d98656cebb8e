/* Whose turn it is.
 *
 * Queues, the users in a leaf queue, and their applications form one tree of groups. Each has what
 * it uses, a limit, and an index of those members that want something that the limits allow, in the
 * order in which they are to be served. So the next ask is found by walking down first entries. */
#pragma once

#include "rm/core/sched/fit_index.h"
#include "rm/core/sched/stall.h"

struct rm;

/* Grows are apart from asks because they need no free node, and go first. */
enum lane {
    LANE_GROWS,
    LANE_ASKS,
    LANES
};

struct group {
    enum group_kind {
        GROUP_QUEUE,
        GROUP_USER,
        GROUP_APPLICATION
    } kind;
    struct group *parent;
    struct resources charged, reserved;
    struct resources limit;

    /* The size of the first in turn while the limit has no room for it. That much of the headroom
     * is kept from the others as it frees up, or small asks would starve it. */
    struct resources held;
    struct stall stall;

    struct fit_index members[LANES]; /* an application's members are its asks */
    struct fit_entry entries[LANES]; /* in its parent's members */
};

static inline struct resources group_used(const struct group *group)
{
    return resources_add(group->charged, group->reserved);
}

/* What its own limit leaves, beyond what is held. */
struct resources group_headroom(const struct group *group);

/* What its limit and all those above leave, held or not. */
struct resources group_total_headroom(const struct group *group);

/* The first group, from this one up, whose limit has no room for `size` more; or NULL. */
const struct group *group_blocker(const struct group *group, struct resources size);

/* The same, if reservations do not count. */
const struct group *group_charge_blocker(const struct group *group, struct resources size);

/* The same, for a reservation that has been made: does it still fit beside all the rest? */
const struct group *group_reservation_blocker(const struct group *group, struct resources need);

/* Notes progress for what the group and those above it hold. It goes before group_book(). */
void group_note_release(struct rm *rm, struct group *group, struct release release);

/* What it holds has made no progress for too long. */
void group_give_up_hold(struct rm *rm, struct group *group);

/* Adds to the totals of the group and all above it. */
void group_book(struct rm *rm, struct group *group, struct resources charged,
                struct resources reserved);

/* To be called after a change to a group's members, rank or limit. The first leaves the groups
 * above it to the caller. */
void group_reindex(struct rm *rm, struct group *group);
void group_refresh(struct rm *rm, struct group *group);

/* Moves a group, with its totals, to another parent or to none. */
void group_attach(struct rm *rm, struct group *group, struct group *parent);

/* The first ask below `group` that fits `room` and the limits from there down, and that the filter,
 * if any, accepts. */
struct ask *group_next_ask(const struct rm *rm, const struct group *group, enum lane lane,
                           struct resources room, fit_filter filter, void *context);
