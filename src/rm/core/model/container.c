#include "rm/core/model/container.h"

#include "rm/core/model/application.h"
#include "rm/core/model/node.h"
#include "rm/core/resize/resize.h"
#include "rm/core/sched/admission.h"
#include "rm/core/sched/claim.h"
#include "rm/core/sched/preempt.h"
#include "rm/core/sched/scheduler.h"

struct container *container_find(const struct rm *rm, struct container_id id)
{
    struct container *container;
    HASH_FIND(hh, rm->containers, &id, sizeof(id), container);
    return container;
}

enum order container_order(const struct container *container)
{
    if (container->stop_reason)
        return ORDER_STOP;
    if (container->delivery == DELIVERY_BY_EXPIRY)
        return ORDER_EXPIRE;
    if (container_is_master(container) && !container->started)
        return ORDER_START;
    return container->delivery == DELIVERY_BY_ORDER ? ORDER_RESIZE : ORDER_NONE;
}

/* The only place where a charge changes. */
static void book(struct rm *rm, struct container *container, struct resources charged)
{
    struct resources change = resources_subtract(charged, container->charged);
    if (resources_are_none(change))
        return;
    struct application *app = container->app;
    struct release release = {container->serial, resources_excess(container->charged, charged)};
    bool gives_room = !resources_are_none(release.amount);
    if (gives_room) {
        claims_note_release(rm, container->node, release);
        group_note_release(rm, &app->group, release);
    }

    container->charged = charged;
    container->node->charged = resources_add(container->node->charged, change);
    if (container->stop_reason)
        container->node->stopping = resources_add(container->node->stopping, change);
    group_book(rm, &app->group, change, NO_RESOURCES);
    scheduler_node_changed(rm, container->node, gives_room);
}

void container_recharge(struct rm *rm, struct container *container)
{
    /* No room is handed out twice, because whatever the node may be enforcing is charged. */
    book(rm, container, resources_max(container->enforced, container->issued_peak));
    if (container_is_master(container))
        admission_master_resized(rm, container->app, container->charged);
    if (resize_is_waiting(container))
        ask_resize(rm, container->resize->ask, resize_need(container->resize));
}

void container_grant(struct rm *rm, const struct ask *ask, struct node *node)
{
    struct application *app = ask->app;
    struct container *container = NEW(struct container);
    *container = (struct container){
        .id = {application_attempt(app), ++app->last_container_number},
        .serial = ++rm->last_serial,
        .app = app,
        .node = node,
        .ask = ask->key,
        .granted_ms = rm->now.wall_ms,
        .issued = ask->size,
        .enforced = ask->size,
        .size = ask->size,
        .order_due_ms = NEVER,
    };
    HASH_ADD(hh, rm->containers, id, sizeof(container->id), container);
    TAILQ_INSERT_TAIL(&node->containers, container, node_link);
    node->container_count++;
    TAILQ_INSERT_HEAD(&app->queue->containers, container, queue_link);
    timeout_start(&rm->unused_grants, &container->unused_grant, rm->now);
    container_recharge(rm, container);
    application_add_container(rm, app, container);
}

void container_stop(struct rm *rm, struct container *container, enum exit_status status,
                    const char *reason)
{
    if (container->stop_reason)
        return;
    container->stop_reason = reason;
    container->stop_status = status;
    container->node->stopping = resources_add(container->node->stopping, container->charged);
    timeout_stop(&rm->unused_grants, &container->unused_grant);
    resize_cancel(rm, container);
    mailbox_retract(container);
    node_send_order(rm, container);
}

void container_started(struct rm *rm, struct container *container)
{
    if (container->started)
        return;
    container->started = true;
    resize_watch_grant(rm, container);
    if (container_is_master(container))
        application_master_started(rm, container->app);
}

void container_sampled(struct container *container, int64_t memory_used_mb)
{
    container->memory_used_mb = memory_used_mb;
}

void container_ended(struct rm *rm, struct container *container, int exit_status,
                     const char *diagnostics)
{
    if (container->stop_reason) {
        exit_status = container->stop_status;
        diagnostics = container->stop_reason;
    }
    timeout_stop(&rm->unused_grants, &container->unused_grant);
    resize_cancel(rm, container);
    node_drop_order(container);
    preempt_withdraw_warning(rm, container);
    book(rm, container, NO_RESOURCES);

    HASH_DEL(rm->containers, container);
    TAILQ_REMOVE(&container->node->containers, container, node_link);
    container->node->container_count--;
    TAILQ_REMOVE(&container->app->queue->containers, container, queue_link);
    application_remove_container(rm, container->app, container, exit_status, diagnostics);
    resize_free(container->resize);
    free(container);
}
