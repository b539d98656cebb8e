#include "rm/core/sched/fit_index.h"

enum {
    LEFT,
    RIGHT
};

uint64_t fit_index_visits;

/* Weights must look random to balance the tree, and be the same on every run to replay one. */
static uint64_t weight_of(struct rank rank)
{
    uint64_t bits = (uint64_t)rank.serial * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
    return (bits ^ (bits >> 32)) | 1;
}

/* Returns whether that changed anything. */
static bool refresh(struct fit_entry *entry)
{
    fit_index_visits++;
    struct resources largest = entry->size;
    for (int side = LEFT; side <= RIGHT; side++)
        if (entry->children[side])
            largest = resources_max(largest, entry->children[side]->largest);
    bool changed = !resources_equal(largest, entry->largest);
    entry->largest = largest;
    return changed;
}

static void refresh_upwards(struct fit_entry *entry)
{
    while (entry && refresh(entry))
        entry = entry->parent;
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
    entry->largest = parent->largest;
    refresh(parent);
}

static void insert(struct fit_index *index, struct fit_entry *entry)
{
    struct fit_entry **link = &index->root;
    while (*link) {
        fit_index_visits++;
        entry->parent = *link;
        link = &entry->parent->children[!rank_precedes(&entry->rank, &entry->parent->rank)];
    }
    *link = entry;
    index->count++;
    refresh_upwards(entry->parent);
    while (entry->parent && entry->parent->weight < entry->weight)
        rotate_up(index, entry);
}

void fit_index_put(struct fit_index *index, struct fit_entry *entry, void *owner, struct rank rank,
                   struct resources size)
{
    bool stays = fit_entry_is_indexed(entry) &&
                 (index->count == 1 || memcmp(&rank, &entry->rank, sizeof(rank)) == 0);
    if (stays) {
        entry->rank = rank;
        entry->size = size;
        refresh_upwards(entry);
        return;
    }
    fit_index_remove(index, entry);
    *entry = (struct fit_entry){
        .weight = weight_of(rank), .rank = rank, .owner = owner, .largest = size, .size = size};
    insert(index, entry);
}

void fit_index_remove(struct fit_index *index, struct fit_entry *entry)
{
    if (!fit_entry_is_indexed(entry))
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
    index->count--;
}

struct search {
    struct resources at_least;
    fit_filter filter;
    void *context;
};

static void *find_in(const struct fit_entry *entry, const struct search *search)
{
    for (; entry; entry = entry->children[RIGHT]) {
        fit_index_visits++;
        if (!resources_fit(search->at_least, entry->largest))
            break;
        void *found = find_in(entry->children[LEFT], search);
        if (!found && resources_fit(search->at_least, entry->size))
            found = search->filter ? search->filter(entry->owner, search->context) : entry->owner;
        if (found)
            return found;
    }
    return NULL;
}

void *fit_index_find(const struct fit_index *index, struct resources at_least, fit_filter filter,
                     void *context)
{
    return find_in(index->root, &(struct search){at_least, filter, context});
}

const struct fit_entry *fit_index_first(const struct fit_index *index)
{
    const struct fit_entry *entry = index->root;
    for (; entry && entry->children[LEFT]; entry = entry->children[LEFT])
        fit_index_visits++;
    return entry;
}
