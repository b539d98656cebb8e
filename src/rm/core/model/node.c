#include "rm/core/model/node.h"

#include "common/base/response_id.h"
#include "rm/core/sched/scheduler.h"

enum {
    ORDER_REPEAT_MS = 1000
};

struct node *node_find(const struct rm *rm, const struct address *address)
{
    struct address_label name = address_label(address);
    struct node *node;
    HASH_FIND_STR(rm->nodes, name.text, node);
    return node;
}

static struct node *add_node(struct rm *rm, const struct address *address)
{
    struct node *node = NEW(struct node);
    node->name = xstrdup(address_label(address).text);
    node->address = *address;
    node->state = NODE_SHUT_DOWN;
    rm->node_counts[node->state]++;
    TAILQ_INIT(&node->containers);
    TAILQ_INIT(&node->claims);
    TAILQ_INIT(&node->orders);
    HASH_ADD_KEYPTR(hh, rm->nodes, node->name, strlen(node->name), node);
    return node;
}

static void set_state(struct rm *rm, struct node *node, enum node_state state)
{
    rm->node_counts[node->state]--;
    rm->node_counts[node->state = state]++;
}

static void withdraw(struct rm *rm, struct node *node, enum node_state state, const char *event)
{
    if (node->state != NODE_RUNNING)
        return;
    set_state(rm, node, state);
    timeout_stop(&rm->silent_nodes, &node->silence);

    AUTO_FREE char *diagnostics = xasprintf("its node, %s, %s", node->name, event);
    while (!TAILQ_EMPTY(&node->containers))
        container_ended(rm, TAILQ_FIRST(&node->containers), EXIT_STATUS_ABORTED, diagnostics);
    scheduler_remove_node(rm, node);
    VECTOR_CLEAR(&node->signals);
    VECTOR_CLEAR(&node->finished_apps);
    node->finished_apps_sent = 0;
    node->metrics = (struct node_metrics){0};
}

static void hear_from(struct rm *rm, struct node *node)
{
    node->last_heard_ms = rm->now.wall_ms;
    timeout_start(&rm->silent_nodes, &node->silence, rm->now);
}

struct node *node_register(struct rm *rm, const struct node_registration *registration,
                           struct error *err)
{
    const struct resources most = {
        INT32_MAX, INT32_MAX, {INT32_MAX, INT32_MAX, INT32_MAX, INT32_MAX}};
    struct resources capacity = registration->capacity;
    const char *rack = registration->rack ?: DEFAULT_RACK;
    if (place_level_of(rack) != PLACE_RACK) {
        error_set(err, ERR_REFUSED, "a rack's name starts with a slash, unlike \"%s\"", rack);
        return NULL;
    }
    if (!resources_fit((struct resources){1, 1}, capacity) || !resources_fit(capacity, most)) {
        error_set(err, ERR_REFUSED, "a node cannot have %s", resources_label(capacity).text);
        return NULL;
    }

    struct node *node =
        node_find(rm, &registration->address) ?: add_node(rm, &registration->address);
    withdraw(rm, node, NODE_SHUT_DOWN, "restarted");

    set_state(rm, node, NODE_RUNNING);
    node->registration = ++rm->last_registration;
    node->response_id = 0;
    node->http_port = registration->http_port;
    replace_text(&node->enforcement, registration->enforcement);
    replace_text(&node->rack, rack);
    node->capacity = capacity;
    hear_from(rm, node);

    scheduler_add_node(rm, node, node->rack);
    return node;
}

bool node_heartbeat(struct rm *rm, struct node *node, int32_t response_id,
                    const struct node_metrics *metrics)
{
    if (node->state != NODE_RUNNING)
        return false;
    if (response_id == node->response_id) {
        node->response_id = next_response_id(response_id);
        VECTOR_DROP_FIRST(&node->finished_apps, node->finished_apps_sent);
        node->finished_apps_sent = node->finished_apps.count;
    } else if (next_response_id(response_id) != node->response_id) {
        return false;
    }
    node->metrics = *metrics;
    hear_from(rm, node);
    return true;
}

void node_leave(struct rm *rm, struct node *node, enum node_state state)
{
    if (node->state == NODE_RUNNING)
        rm_emit(rm, (struct rm_effect){.kind = EFFECT_NODE_LEFT, .node = node});
    withdraw(rm, node, state, state == NODE_LOST ? "fell silent and is lost" : "shut down");
}

void node_drop_order(struct container *container)
{
    if (container->order_due_ms != NEVER)
        TAILQ_REMOVE(&container->node->orders, container, order_link);
    container->order_due_ms = NEVER;
}

void node_send_order(struct rm *rm, struct container *container)
{
    node_drop_order(container);
    container->order_due_ms = rm->now.steady_ms;
    TAILQ_INSERT_HEAD(&container->node->orders, container, order_link);
    rm_emit(rm, (struct rm_effect){.kind = EFFECT_NODE_HAS_ORDERS, .node = container->node});
}

struct container *node_take_order(struct rm *rm, struct node *node)
{
    struct container *container;
    while ((container = TAILQ_FIRST(&node->orders)) &&
           container->order_due_ms <= rm->now.steady_ms) {
        node_drop_order(container);
        if (container_order(container) != ORDER_NONE) {
            container->order_due_ms = rm->now.steady_ms + ORDER_REPEAT_MS;
            TAILQ_INSERT_TAIL(&node->orders, container, order_link);
            return container;
        }
    }
    return NULL;
}

void node_signal(struct rm *rm, struct container *container, enum container_signal signal)
{
    VECTOR_PUSH(&container->node->signals, (struct signal_order){container->id, signal});
    rm_emit(rm, (struct rm_effect){.kind = EFFECT_NODE_HAS_ORDERS, .node = container->node});
}

bool node_take_signal(struct node *node, struct signal_order *ret)
{
    if (!node->signals.count)
        return false;
    *ret = node->signals.items[0];
    VECTOR_DROP_FIRST(&node->signals, 1);
    return true;
}

void nodes_forget(struct rm *rm)
{
    struct node *node = rm->nodes;
    HASH_CLEAR(hh, rm->nodes);
    while (node) {
        free(node->name);
        free(node->rack);
        free(node->enforcement);
        free(TAKE_LEAVING(node, node->hh.next));
    }
}
