#include "rm/core/sched/fit_index.h"

enum {
    LEFT,
    RIGHT
};

/* Weights must look random to balance the tree, and be the same on every run to replay one. */
static uint64_t next_weight(struct fit_index *index)
{
    uint64_t bits = ++index->insertions * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    return (bits ^ (bits >> 32)) | 1;
}

static void refresh(struct fit_entry *entry)
{
    entry->largest = entry->size;
    for (int side = LEFT; side <= RIGHT; side++)
        if (entry->children[side])
            entry->largest = resources_max(entry->largest, entry->children[side]->largest);
}

static void refresh_upwards(struct fit_entry *entry)
{
    for (; entry; entry = entry->parent)
        refresh(entry);
}

static struct fit_entry **link_to(struct fit_index *index, const struct fit_entry *entry)
{
    struct fit_entry *parent = entry->parent;
    return parent ? &parent->children[parent->children[RIGHT] == entry] : &index->root;
}

/* Makes an entry the parent of its parent. */
static void rotate_up(struct fit_index *index, struct fit_entry *entry)
{
    struct fit_entry *parent = entry->parent;
    int side = parent->children[RIGHT] == entry;
    struct fit_entry *inner = entry->children[!side];

    *link_to(index, parent) = entry;
    entry->parent = parent->parent;
    entry->children[!side] = parent;
    parent->parent = entry;
    parent->children[side] = inner;
    if (inner)
        inner->parent = parent;
    refresh(parent);
}

void fit_index_put(struct fit_index *index, struct fit_entry *entry, struct resources size)
{
    fit_index_remove(index, entry);
    *entry = (struct fit_entry){.size = size, .weight = next_weight(index)};

    struct fit_entry **link = &index->root;
    while (*link) {
        entry->parent = *link;
        link = &entry->parent->children[!index->precedes(entry, entry->parent)];
    }
    *link = entry;
    while (entry->parent && entry->parent->weight < entry->weight)
        rotate_up(index, entry);
    refresh_upwards(entry);
}

void fit_index_remove(struct fit_index *index, struct fit_entry *entry)
{
    if (!entry->weight)
        return;
    struct fit_entry **children = entry->children;
    while (children[LEFT] && children[RIGHT])
        rotate_up(index, children[children[RIGHT]->weight > children[LEFT]->weight]);

    struct fit_entry *heir = children[LEFT] ?: children[RIGHT];
    *link_to(index, entry) = heir;
    if (heir)
        heir->parent = entry->parent;
    refresh_upwards(entry->parent);
    entry->weight = 0;
}

static struct fit_entry *first_in(struct fit_entry *entry, struct resources at_least)
{
    for (; entry && resources_fit(at_least, entry->largest); entry = entry->children[RIGHT]) {
        struct fit_entry *earlier = first_in(entry->children[LEFT], at_least);
        if (earlier || resources_fit(at_least, entry->size))
            return earlier ?: entry;
    }
    return NULL;
}

struct fit_entry *fit_index_first(const struct fit_index *index, struct resources at_least)
{
    return first_in(index->root, at_least);
}

struct resources fit_index_largest(const struct fit_index *index)
{
    return index->root ? index->root->largest : NO_RESOURCES;
}
