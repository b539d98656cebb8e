/* Keeps room from being held for ever, on a node or under a limit.
 *
 * When nothing has given back what is lacking for too long, the containers that are there count as
 * stuck. From then on room is held only for what would fit beside those of them that remain. */
#pragma once

#include "common/base/resources.h"
#include "rm/core/timeout.h"

struct stall {
    struct timeout timeout; /* runs while room is held */
    int64_t serial;         /* of the youngest stuck container, or later */
    struct resources stuck;
};

/* What a container has just given back. */
struct release {
    int64_t serial;
    struct resources amount;
};

static inline void stall_watch(struct timeout_queue *queue, struct stall *stall, bool holds_room,
                               struct instant now)
{
    if (!holds_room)
        timeout_stop(queue, &stall->timeout);
    else if (!timeout_is_running(&stall->timeout))
        timeout_start(queue, &stall->timeout, now);
}

/* `lacking` is what was missing before the release. */
static inline void stall_note(struct timeout_queue *queue, struct stall *stall,
                              struct release release, struct resources lacking, struct instant now)
{
    if (release.serial <= stall->serial)
        stall->stuck = resources_excess(stall->stuck, release.amount);
    if (timeout_is_running(&stall->timeout) &&
        !resources_are_none(resources_min(release.amount, lacking)))
        timeout_start(queue, &stall->timeout, now);
}

static inline void stall_give_up(struct stall *stall, int64_t serial, struct resources charged)
{
    stall->serial = serial;
    stall->stuck = charged;
}

/* The most that is worth holding room for, out of `bound`. */
static inline struct resources stall_prospect(const struct stall *stall, struct resources bound,
                                              struct resources charged)
{
    return resources_excess(bound, resources_min(stall->stuck, charged));
}
