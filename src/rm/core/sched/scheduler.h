/* Matches asks with room. It acts when either appears, and never scans. */
#pragma once

#include <uthash.h>

#include "rm/core/rm.h"

struct ask_key {
    int64_t priority; /* lower goes first */
    int64_t request_id;
};

/* So many containers of one size, on any node. */
struct ask {
    struct ask_key key;
    struct application *app;
    struct resources size;
    int64_t count;

    struct fit_entry entry;
    bool is_new; /* in rm->asks_to_place */
    TAILQ_ENTRY(ask) new_link;
    UT_hash_handle hh;
};

void scheduler_init(struct rm *rm);

struct resources scheduler_largest_container(const struct rm *rm);

/* Refuses a size out of range, and otherwise rounds it up. */
int scheduler_normalize(const struct rm *rm, struct resources *size, struct error *err);

/* Replaces the application's ask with this key; a count of 0 cancels it. The size is normalized. */
void scheduler_ask(struct rm *rm, struct application *app, struct ask_key key,
                   struct resources size, int64_t count);
void scheduler_cancel_asks(struct rm *rm, struct application *app);

/* To be called after any change to a node's state, capacity, charge or waiting grows. */
void scheduler_node_changed(struct rm *rm, struct node *node, bool may_serve_more);
