/* An ordered set that finds its first entry with at least a given size.
 *
 * It is a treap in which each subtree knows its largest amount of each resource, so a search skips
 * the subtrees where nothing can be large enough. */
#pragma once

#include "common/base/resources.h"

struct fit_entry {
    struct resources size;
    struct resources largest; /* in this subtree */
    struct fit_entry *parent, *children[2];
    uint64_t weight; /* 0 while in no index */
};

struct fit_index {
    struct fit_entry *root;
    bool (*precedes)(const struct fit_entry *a, const struct fit_entry *b);
    uint64_t insertions;
};

/* Adds the entry, or moves it if it is there already. Of equals, the newest comes last. */
void fit_index_put(struct fit_index *index, struct fit_entry *entry, struct resources size);

/* Does nothing to an entry that is in no index. */
void fit_index_remove(struct fit_index *index, struct fit_entry *entry);

struct fit_entry *fit_index_first(const struct fit_index *index, struct resources at_least);

/* Of each resource, the most that any entry has. */
struct resources fit_index_largest(const struct fit_index *index);
