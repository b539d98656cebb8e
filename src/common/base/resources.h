/* A size: of a container, of a node, or of the room between them. Each operation works on every
 * resource separately. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "common/base/text.h"

struct resources {
    int64_t memory_mb;
    int64_t vcores;
};

#define NO_RESOURCES ((struct resources){0, 0})

static inline struct resources resources_add(struct resources a, struct resources b)
{
    return (struct resources){a.memory_mb + b.memory_mb, a.vcores + b.vcores};
}

static inline struct resources resources_subtract(struct resources a, struct resources b)
{
    return (struct resources){a.memory_mb - b.memory_mb, a.vcores - b.vcores};
}

static inline struct resources resources_max(struct resources a, struct resources b)
{
    return (struct resources){MAX(a.memory_mb, b.memory_mb), MAX(a.vcores, b.vcores)};
}

static inline struct resources resources_min(struct resources a, struct resources b)
{
    return (struct resources){MIN(a.memory_mb, b.memory_mb), MIN(a.vcores, b.vcores)};
}

/* How far `a` exceeds `b`; never negative. */
static inline struct resources resources_excess(struct resources a, struct resources b)
{
    return resources_max(resources_subtract(a, b), NO_RESOURCES);
}

static inline bool resources_fit(struct resources size, struct resources room)
{
    return size.memory_mb <= room.memory_mb && size.vcores <= room.vcores;
}

static inline bool resources_equal(struct resources a, struct resources b)
{
    return a.memory_mb == b.memory_mb && a.vcores == b.vcores;
}

/* The least positive multiple of `step` that holds `size`. */
struct resources resources_round_up(struct resources size, struct resources step);

struct label resources_label(struct resources size); /* "1024 MB, 2 vcores" */
