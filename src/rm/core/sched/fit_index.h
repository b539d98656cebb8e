/* An ordered set that finds its first entry with at least a given size.
 *
 * It is a treap in which each subtree knows its largest amount of each resource, so a search skips
 * the subtrees where nothing can be large enough. An index of needs holds them negated, which turns
 * "at least" into "at most". A zeroed index is empty, and a zeroed entry is in no index. */
#pragma once

#include "common/base/resources.h"

/* Lower goes first. No two entries of an index have the same serial. */
struct rank {
    int64_t major, minor, serial;
};

static inline bool rank_precedes(const struct rank *a, const struct rank *b)
{
    if (a->major != b->major)
        return a->major < b->major;
    return a->minor != b->minor ? a->minor < b->minor : a->serial < b->serial;
}

struct fit_entry {
    struct fit_entry *parent, *children[2];
    uint64_t weight; /* 0 while in no index */
    struct rank rank;
    void *owner;
    struct resources largest; /* in this subtree */
    struct resources size;
};

struct fit_index {
    struct fit_entry *root;
    int64_t count;
};

/* How many entries all searches and updates have touched: the measure of the scheduler's work. */
extern uint64_t fit_index_visits;

/* Adds the entry, or updates it if it is there already. */
void fit_index_put(struct fit_index *index, struct fit_entry *entry, void *owner, struct rank rank,
                   struct resources size);

/* Does nothing to an entry that is in no index. */
void fit_index_remove(struct fit_index *index, struct fit_entry *entry);

/* Says what an entry's owner leads to, or NULL to search on. It must not change the index. */
typedef void *(*fit_filter)(void *owner, void *context);

/* Without a filter, an entry leads to its owner. */
void *fit_index_find(const struct fit_index *index, struct resources at_least, fit_filter filter,
                     void *context);

const struct fit_entry *fit_index_first(const struct fit_index *index);

/* Of each resource, the most that any entry has. */
static inline struct resources fit_index_largest(const struct fit_index *index)
{
    return index->root ? index->root->largest : NO_RESOURCES;
}

static inline bool fit_entry_is_indexed(const struct fit_entry *entry)
{
    return entry->weight != 0;
}
