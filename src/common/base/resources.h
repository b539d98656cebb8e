/* A size: of a container, of a node, or of the room between them. Each operation works on every
 * resource separately. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>

#include "common/base/error.h"
#include "common/base/text.h"

enum {
    NAMED_RESOURCES = 4,
    RESOURCE_NAME_SIZE = 64
};
enum {
    RESOURCE_MEMORY,
    RESOURCE_VCORES,
    RESOURCE_FIRST_NAMED,
    RESOURCE_KINDS = 2 + NAMED_RESOURCES
};

struct resources {
    int64_t memory_mb;
    int64_t vcores;
    int64_t named[NAMED_RESOURCES]; /* counts of such things as GPUs */
};

/* What the named slots stand for. A daemon sets this once, from its settings; only the names travel
 * between processes. */
extern struct text_list resource_names;

/* More than any cluster has, and safe to add to and subtract from. */
#define UNLIMITED (INT64_C(1) << 60)

#define NO_RESOURCES ((struct resources){0})
#define UNLIMITED_RESOURCES                                                                        \
    ((struct resources){UNLIMITED, UNLIMITED, {UNLIMITED, UNLIMITED, UNLIMITED, UNLIMITED}})

/* For loops over every kind of resource. */
static inline int64_t *resource_slot(struct resources *size, int kind)
{
    if (kind >= RESOURCE_FIRST_NAMED)
        return &size->named[kind - RESOURCE_FIRST_NAMED];
    return kind == RESOURCE_MEMORY ? &size->memory_mb : &size->vcores;
}

static inline int64_t resource_amount(struct resources size, int kind)
{
    return *resource_slot(&size, kind);
}

#define RESOURCES_COMBINE(a, b, combine)                                                           \
    ((struct resources){combine((a).memory_mb, (b).memory_mb),                                     \
                        combine((a).vcores, (b).vcores),                                           \
                        {combine((a).named[0], (b).named[0]), combine((a).named[1], (b).named[1]), \
                         combine((a).named[2], (b).named[2]),                                      \
                         combine((a).named[3], (b).named[3])}})
#define RESOURCES_SUM(x, y) ((x) + (y))
#define RESOURCES_DIFFERENCE(x, y) ((x) - (y))

static inline struct resources resources_add(struct resources a, struct resources b)
{
    return RESOURCES_COMBINE(a, b, RESOURCES_SUM);
}

static inline struct resources resources_subtract(struct resources a, struct resources b)
{
    return RESOURCES_COMBINE(a, b, RESOURCES_DIFFERENCE);
}

static inline struct resources resources_max(struct resources a, struct resources b)
{
    return RESOURCES_COMBINE(a, b, MAX);
}

static inline struct resources resources_min(struct resources a, struct resources b)
{
    return RESOURCES_COMBINE(a, b, MIN);
}

static inline struct resources resources_negate(struct resources size)
{
    return resources_subtract(NO_RESOURCES, size);
}

/* How far `a` exceeds `b`; never negative. */
static inline struct resources resources_excess(struct resources a, struct resources b)
{
    return resources_max(resources_subtract(a, b), NO_RESOURCES);
}

static inline bool resources_fit(struct resources size, struct resources room)
{
    bool fits = size.memory_mb <= room.memory_mb && size.vcores <= room.vcores;
    for (int i = 0; i < NAMED_RESOURCES; i++)
        fits &= size.named[i] <= room.named[i];
    return fits;
}

static inline bool resources_equal(struct resources a, struct resources b)
{
    return memcmp(&a, &b, sizeof(a)) == 0;
}

static inline bool resources_are_none(struct resources size)
{
    return resources_equal(size, NO_RESOURCES);
}

/* Rounds memory and vcores to the least positive multiple of `step` that holds them. */
struct resources resources_round_up(struct resources size, struct resources step);

/* "1024 MB, 2 vcores, 1 yarn.io/gpu". It leaves out what is unlimited, and names with none. */
struct label resources_label(struct resources size);
struct label resources_label_by(struct text_list names, struct resources size);

/* The name's slot in `named`. It fails if `names` lacks it. */
int resource_find(struct text_list names, const char *name, struct error *err);

/* Whether a list of `names` can take one more. */
int resource_check_new_name(struct text_list names, const char *name, struct error *err);

/* "NAME=COUNT". It cuts `text` short, which leaves the name. */
int parse_resource_count(char *text, int64_t *ret, struct error *err);
