/* A node as rmd sees it, and the orders that it is owed. */
#pragma once

#include "common/base/address.h"
#include "rm/core/model/container.h"

struct signal_order {
    struct container_id container;
    enum container_signal signal;
};

struct node {
    char *name; /* host:port */
    struct address address;
    int http_port;
    char *rack;
    char *enforcement;

    enum node_state state;
    int64_t registration; /* a new number each time that it registers */
    int32_t response_id;
    int64_t last_heard_ms; /* on the wall clock */
    struct timeout silence;
    struct node_metrics metrics;

    struct resources capacity, charged, reserved;
    struct resources usable; /* its capacity, as far as the scheduler counts it */
    TAILQ_HEAD(, container) containers;
    int64_t container_count;

    TAILQ_HEAD(, claim) claims; /* in the order in which they are served */
    int64_t reservation_count;  /* of claims for new containers */
    struct stall stall;

    struct resources stopping; /* the part of `charged` that rmd has ordered stopped */
    /* What `preempt_round`, and no later round of preemption, takes from it and has promised on it.
     */
    int64_t preempt_round;
    struct resources condemned, promised;

    TAILQ_HEAD(, container) orders; /* those with an unanswered order, soonest due first */
    VECTOR(struct signal_order) signals;
    VECTOR(struct app_id) finished_apps;
    size_t finished_apps_sent; /* in the latest heartbeat's reply, and in any repeat of it */

    struct fit_entry by_capacity;
    struct berth berths[PLACE_LEVELS]; /* while it runs */
    bool is_to_fill, is_to_offer;      /* in rm->nodes_to_fill and rm->nodes_to_offer */
    TAILQ_ENTRY(node) fill_link, offer_link;
    UT_hash_handle hh;
};

struct node_registration {
    struct address address;
    int http_port;
    struct resources capacity;
    const char *rack; /* "/name"; NULL for DEFAULT_RACK */
    const char *enforcement;
};

/* What a new container may take. */
static inline struct resources node_room(const struct node *node)
{
    return resources_excess(node->usable, resources_add(node->charged, node->reserved));
}

static inline bool node_has_room(const struct node *node)
{
    struct resources room = node_room(node);
    return room.memory_mb > 0 && room.vcores > 0;
}

/* A full node is reserved for no one, so whose turn it is can be decided when room appears. */
static inline bool node_is_reservable(const struct node *node)
{
    return !node->reservation_count && node_has_room(node);
}

/* The largest container that it could grant or reserve. */
static inline struct resources node_offer(const struct node *node)
{
    return node_is_reservable(node) ? stall_prospect(&node->stall, node->usable, node->charged)
                                    : node_room(node);
}

struct node *node_find(const struct rm *rm, const struct address *address);

/* A node registers with no containers, so any that it had have ended. */
struct node *node_register(struct rm *rm, const struct node_registration *registration,
                           struct error *err);

/* Returns false if the heartbeat is out of step, and the node must register again. A repeated one
 * is in step, and its reports are harmless. */
bool node_heartbeat(struct rm *rm, struct node *node, int32_t response_id,
                    const struct node_metrics *metrics);

/* Ends its containers. Does nothing if it has left already. */
void node_leave(struct rm *rm, struct node *node, enum node_state state);

/* Returns a container whose order is due, and puts it off until it is time to repeat it. */
struct container *node_take_order(struct rm *rm, struct node *node);

/* Signals are not repeated, since they are not harmless to repeat. */
void node_signal(struct rm *rm, struct container *container, enum container_signal signal);
bool node_take_signal(struct node *node, struct signal_order *ret);

/* ---- For the rest of the core ---- */

/* Makes the container's order, as container_order() gives it, due now. */
void node_send_order(struct rm *rm, struct container *container);
void node_drop_order(struct container *container);
void nodes_forget(struct rm *rm);
