#include "rm/core/sched/explain.h"

#include <inttypes.h>

#include "common/base/units.h"
#include "rm/core/model/node.h"
#include "rm/core/resize/resize.h"
#include "rm/core/sched/scheduler.h"

static const char *explain_grow(struct arena *arena, const struct resize *resize)
{
    const struct node *node = resize->container->node;
    return arena_printf(
        arena, "growing to %s needs %s more on %s, which has %s free%s",
        resources_label(resize->request.target).text,
        resources_label(resize->container->reserved).text, node->name,
        resources_label(resources_excess(node->capacity, node->charged)).text,
        resize == TAILQ_FIRST(&node->waiting_resizes) ? "" : " and earlier grows to serve");
}

const char *explain_container(struct arena *arena, const struct container *container)
{
    if (resize_is_waiting(container))
        return explain_grow(arena, container->resize);

    struct resources target = container->issued;
    switch (container->delivery) {
    case DELIVERY_BY_TOKEN:
        return arena_printf(arena, "%s is granted, and the master has yet to take the token to %s",
                            resources_label(target).text, container->node->name);
    case DELIVERY_BY_ORDER:
        if (container->memory_used_mb > target.memory_mb)
            return arena_printf(arena, "it uses %s, more than the target of %s",
                                memory_label(container->memory_used_mb).text,
                                memory_label(target.memory_mb).text);
        return arena_printf(arena, "%s has yet to confirm %s", container->node->name,
                            resources_label(target).text);
    default:
        return NULL;
    }
}

static const char *explain_ask(struct arena *arena, const struct rm *rm, const struct ask *ask)
{
    const char *cause = "no node is running";
    if (fit_index_first(&rm->nodes_by_capacity, ask->size))
        cause = arena_printf(arena, "no node has that much free; the most is %s",
                             resources_label(fit_index_largest(&rm->nodes_by_room)).text);
    else if (rm->node_counts[NODE_RUNNING])
        cause = "no node is that large";
    return arena_printf(arena, "waiting for %" PRId64 " container%s of %s: %s", ask->count,
                        ask->count == 1 ? "" : "s", resources_label(ask->size).text, cause);
}

const char *explain_application(struct arena *arena, const struct rm *rm,
                                const struct application *app)
{
    const struct container *container;
    TAILQ_FOREACH(container, &app->containers, app_link)
        if (resize_is_waiting(container))
            return arena_printf(arena, "%s is waiting: %s", container_label(container->id).text,
                                explain_grow(arena, container->resize));
    return app->asks ? explain_ask(arena, rm, app->asks) : NULL;
}
