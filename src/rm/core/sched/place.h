/* Where room is. A place is a host, a rack or the whole cluster, by the name that asks use for it.
 * It indexes its nodes by their room, and the asks that wait for room there. */
#pragma once

#include <uthash.h>

#include "rm/core/rm.h"

#define ANYWHERE "*"
#define DEFAULT_RACK "/default-rack"

enum place_level {
    PLACE_HOST,
    PLACE_RACK,
    PLACE_CLUSTER,
    PLACE_LEVELS
};

enum watch {
    WATCH_PARKED,  /* no node that it may use has room, even to reserve */
    WATCH_MOVABLE, /* it has a reservation, which it would give up for a node that fits */
    WATCHES,
};

/* A node's entry in one of its places. */
struct berth {
    struct place *place;
    struct node *node;
    struct fit_entry with_room, reservable;
    bool is_stale;
    TAILQ_ENTRY(berth) link, stale_link;
};

struct place {
    char *name;
    int64_t references;
    TAILQ_HEAD(, berth) berths;
    int64_t node_count;

    /* The emptiest node goes first, which leaves containers the most room to grow. These two are
     * brought up to date only when they are searched, as most hosts and racks never are. */
    struct fit_index with_room;  /* sized by room */
    struct fit_index reservable; /* sized by node_offer() */
    TAILQ_HEAD(, berth) stale;
    int64_t updates;

    struct fit_index watchers[WATCHES];
    UT_hash_handle hh;
};

enum place_level place_level_of(const char *name);

/* A place lasts for as long as anything refers to it, whether or not it has nodes. */
struct place *place_find(const struct rm *rm, const char *name);
struct place *place_get(struct rm *rm, const char *name);
void place_release(struct rm *rm, struct place *place);

void places_add_node(struct rm *rm, struct node *node, const char *rack);
void places_remove_node(struct rm *rm, struct node *node);
void places_node_changed(struct node *node);

struct node *place_find_room(struct place *place, struct resources size, fit_filter filter,
                             void *context);
struct node *place_find_reservable(struct place *place, struct resources size, fit_filter filter,
                                   void *context);

/* Of each resource, the most that any node could grant or reserve. */
struct resources place_best_offer(struct place *place);
