#include "rm/core/sched/scheduler.h"

#include "rm/core/model/application.h"
#include "rm/core/model/node.h"
#include "rm/core/resize/resize.h"

/* The emptiest node goes first, which leaves containers the most room to grow. */
static bool has_more_memory(const struct fit_entry *a, const struct fit_entry *b)
{
    return a->size.memory_mb > b->size.memory_mb;
}

static bool is_served_earlier(const struct fit_entry *first, const struct fit_entry *second)
{
    const struct ask *a = CONTAINER_OF(first, struct ask, entry);
    const struct ask *b = CONTAINER_OF(second, struct ask, entry);
    if (a->app != b->app)
        return a->app->id.number < b->app->id.number;
    if (a->key.priority != b->key.priority)
        return a->key.priority < b->key.priority;
    return a->key.request_id < b->key.request_id;
}

/* Asks are indexed by their negated sizes, which turns "at least" into "at most". */
static struct resources negated(struct resources size)
{
    return resources_subtract(NO_RESOURCES, size);
}

void scheduler_init(struct rm *rm)
{
    rm->nodes_by_room.precedes = has_more_memory;
    rm->nodes_by_capacity.precedes = has_more_memory;
    rm->asks.precedes = is_served_earlier;
    TAILQ_INIT(&rm->nodes_to_fill);
    TAILQ_INIT(&rm->asks_to_place);
}

struct resources scheduler_largest_container(const struct rm *rm)
{
    if (!rm->node_counts[NODE_RUNNING])
        return rm->policy.largest;
    return resources_min(rm->policy.largest, fit_index_largest(&rm->nodes_by_capacity));
}

int scheduler_normalize(const struct rm *rm, struct resources *size, struct error *err)
{
    struct resources largest = scheduler_largest_container(rm);
    if (!resources_fit(NO_RESOURCES, *size))
        return error_set(err, ERR_INVALID_RESOURCE_REQUEST, "a size cannot be negative: %s",
                         resources_label(*size).text);
    if (!resources_fit(*size, largest))
        return error_set(err, ERR_INVALID_RESOURCE_REQUEST,
                         "%s is more than the largest container, which is %s",
                         resources_label(*size).text, resources_label(largest).text);
    *size = resources_min(resources_round_up(*size, rm->policy.step), largest);
    return 0;
}

static void mark_new(struct rm *rm, struct ask *ask, bool is_new)
{
    if (is_new && !ask->is_new)
        TAILQ_INSERT_TAIL(&rm->asks_to_place, ask, new_link);
    if (!is_new && ask->is_new)
        TAILQ_REMOVE(&rm->asks_to_place, ask, new_link);
    ask->is_new = is_new;
}

static void drop_ask(struct rm *rm, struct ask *ask)
{
    mark_new(rm, ask, false);
    fit_index_remove(&rm->asks, &ask->entry);
    HASH_DEL(ask->app->asks, ask);
    free(ask);
}

void scheduler_ask(struct rm *rm, struct application *app, struct ask_key key,
                   struct resources size, int64_t count)
{
    struct ask *ask;
    HASH_FIND(hh, app->asks, &key, sizeof(key), ask);
    if (count <= 0) {
        if (ask)
            drop_ask(rm, ask);
        return;
    }

    if (!ask) {
        ask = NEW(struct ask);
        ask->key = key;
        ask->app = app;
        HASH_ADD(hh, app->asks, key, sizeof(key), ask);
    }
    ask->size = size;
    ask->count = count;
    fit_index_put(&rm->asks, &ask->entry, negated(size));
    mark_new(rm, ask, true);
}

void scheduler_cancel_asks(struct rm *rm, struct application *app)
{
    while (app->asks)
        drop_ask(rm, app->asks);
}

void scheduler_node_changed(struct rm *rm, struct node *node, bool may_serve_more)
{
    if (node->state != NODE_RUNNING) {
        fit_index_remove(&rm->nodes_by_room, &node->by_room);
        return;
    }
    fit_index_put(&rm->nodes_by_room, &node->by_room, node_room(node));
    if (may_serve_more && !node->is_to_fill) {
        TAILQ_INSERT_TAIL(&rm->nodes_to_fill, node, fill_link);
        node->is_to_fill = true;
    }
}

static void grant(struct rm *rm, struct ask *ask, struct node *node)
{
    container_grant(rm, ask, node);
    if (--ask->count == 0)
        drop_ask(rm, ask);
}

/* A grow has only this node, so it holds what is free against later grows and all asks. */
static void serve_grows(struct rm *rm, struct node *node)
{
    struct resources free_room = resources_excess(node->capacity, node->charged);
    struct resize *resize, *next;
    TAILQ_FOREACH_SAFE(resize, &node->waiting_resizes, link, next) {
        struct resources need = resize->container->reserved;
        if (resources_fit(need, free_room))
            resize_grant(rm, resize);
        free_room = resources_excess(free_room, need);
    }
}

static void fill(struct rm *rm, struct node *node)
{
    serve_grows(rm, node);
    for (struct fit_entry *entry; (entry = fit_index_first(&rm->asks, negated(node_room(node))));)
        grant(rm, CONTAINER_OF(entry, struct ask, entry), node);
}

void rm_schedule(struct rm *rm)
{
    for (struct node *node; (node = TAILQ_FIRST(&rm->nodes_to_fill));) {
        if (node->state == NODE_RUNNING)
            fill(rm, node);
        TAILQ_REMOVE(&rm->nodes_to_fill, node, fill_link);
        node->is_to_fill = false;
    }

    for (struct ask *ask; (ask = TAILQ_FIRST(&rm->asks_to_place));) {
        struct fit_entry *room = fit_index_first(&rm->nodes_by_room, ask->size);
        if (room)
            grant(rm, ask, CONTAINER_OF(room, struct node, by_room));
        else
            mark_new(rm, ask, false);
    }
}
