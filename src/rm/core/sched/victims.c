#include "rm/core/sched/victims.h"

#include "rm/core/model/application.h"
#include "rm/core/sched/claim.h"
#include "rm/core/sched/limits.h"

/* When any node will do, only the youngest few containers of each application are considered. */
enum {
    CANDIDATES_PER_APPLICATION = 8
};

struct hunt {
    struct rm *rm;
    const struct ask *ask;
    struct eviction *eviction;

    struct resources shortfall;
    struct container *best;
    double best_relief;
};

static void count_condemned(const struct container *container, struct resources amount)
{
    for (struct queue *queue = container->app->queue; queue; queue = queue->parent)
        queue->condemned = resources_add(queue->condemned, amount);
}

void victim_condemn(const struct rm *rm, struct container *container)
{
    container->condemned_round = rm->preemption.round;
    count_condemned(container, container->charged);
}

static void let_off(struct container *container)
{
    container->condemned_round = 0;
    count_condemned(container, resources_negate(container->charged));
}

static bool is_going(const struct rm *rm, const struct container *container)
{
    return container->stop_reason || container->condemned_round == rm->preemption.round;
}

static bool is_master(const struct container *container)
{
    return container == container->app->master.container;
}

/* How much of the shortfall it would make up, adding each resource's fraction. */
static double relief(struct resources charged, struct resources shortfall)
{
    double sum = 0;
    for (int kind = 0; kind < RESOURCE_KINDS; kind++) {
        int64_t missing = resource_amount(shortfall, kind);
        if (missing)
            sum += (double)MIN(resource_amount(charged, kind), missing) / (double)missing;
    }
    return sum;
}

/* What the node lacks for this round's urgent claims and `extra`, once the condemned have gone. */
static struct resources lack(const struct rm *rm, const struct node *node, struct resources extra)
{
    struct resources wanted = extra;
    const struct claim *claim;
    TAILQ_FOREACH(claim, &node->claims, node_link)
        if (claim->urgent_round == rm->preemption.round)
            wanted = resources_add(wanted, claim->need);

    const struct container *container;
    TAILQ_FOREACH(container, &node->containers, node_link)
        if (!is_going(rm, container))
            wanted = resources_add(wanted, container->charged);
    return resources_excess(wanted, node->usable);
}

static struct resources node_shortfall(const struct hunt *hunt)
{
    return lack(hunt->rm, hunt->eviction->node, hunt->ask->size);
}

static bool is_yet_to_go(const struct rm *rm, const struct container *container)
{
    return is_going(rm, container) && !container->stop_reason;
}

void victims_apportion(const struct rm *rm, struct node *node)
{
    struct resources condemned = NO_RESOURCES;
    struct container *container;
    TAILQ_FOREACH(container, &node->containers, node_link)
        if (is_yet_to_go(rm, container))
            condemned = resources_add(condemned, container->charged);

    struct resources missing = lack(rm, node, condemned);
    TAILQ_FOREACH(container, &node->containers, node_link) {
        if (is_yet_to_go(rm, container) && relief(container->charged, missing) > 0) {
            container->owed = resources_min(container->charged, missing);
            missing = resources_excess(missing, container->charged);
        }
    }
}

static struct resources queue_shortfall(const struct hunt *hunt, const struct queue *queue)
{
    struct resources staying = resources_subtract(queue->group.charged, queue->condemned);
    struct resources room =
        resources_excess(queue->group.limit, resources_add(staying, queue->promised));
    return resources_excess(hunt->ask->size, room);
}

static bool is_short_anywhere(const struct hunt *hunt)
{
    for (const struct queue *queue = hunt->ask->app->queue; queue; queue = queue->parent)
        if (!resources_are_none(queue_shortfall(hunt, queue)))
            return true;
    return !resources_are_none(node_shortfall(hunt));
}

/* Every queue between the victim and the claimant's own branch must be over its guarantee. */
static bool may_take_from(const struct hunt *hunt, const struct queue *queue)
{
    const struct queue *claimant = hunt->ask->app->queue;
    if (queue == claimant)
        return false;
    for (; !queue_contains(queue, claimant); queue = queue->parent)
        if (!queue->spec->preemptable ||
            queue_guarantees(hunt->rm, queue,
                             resources_subtract(queue->group.charged, queue->condemned)))
            return false;
    return true;
}

static bool is_better_victim(const struct hunt *hunt, const struct container *container,
                             double its_relief)
{
    const struct container *best = hunt->best;
    if (is_master(container) != is_master(best))
        return is_master(best);
    /* Changing victims would start the grace over. */
    if (container_is_warned(container) != container_is_warned(best))
        return container_is_warned(container);
    return its_relief != hunt->best_relief ? its_relief > hunt->best_relief
                                           : container->serial > best->serial;
}

static void consider(struct hunt *hunt, struct container *container)
{
    hunt->rm->preemption.effort++;
    double its_relief = relief(container->charged, hunt->shortfall);
    if (its_relief > 0 && !is_going(hunt->rm, container) &&
        (!hunt->best || is_better_victim(hunt, container, its_relief)) &&
        may_take_from(hunt, container->app->queue)) {
        hunt->best = container;
        hunt->best_relief = its_relief;
    }
}

static void consider_queue(struct hunt *hunt, const struct queue *queue)
{
    VECTOR_FOREACH(child, &queue->children)
        consider_queue(hunt, *child);
    if (!queue_is_leaf(queue) || !may_take_from(hunt, queue))
        return;

    const struct application *app;
    TAILQ_FOREACH(app, &queue->apps, queue_link) {
        int left = CANDIDATES_PER_APPLICATION;
        struct container *container;
        TAILQ_FOREACH_REVERSE(container, &app->containers, container_list, app_link) {
            consider(hunt, container);
            if (!is_going(hunt->rm, container) && relief(container->charged, hunt->shortfall) > 0 &&
                --left == 0)
                break;
        }
    }
}

/* Condemns containers on the node, or if a queue is given within that, until `shortfall` is met. */
static bool make_up(struct hunt *hunt, struct resources shortfall, const struct queue *queue)
{
    for (hunt->shortfall = shortfall; !resources_are_none(hunt->shortfall);) {
        hunt->best = NULL;
        struct container *container;
        if (queue)
            consider_queue(hunt, queue);
        else
            TAILQ_FOREACH(container, &hunt->eviction->node->containers, node_link)
                consider(hunt, container);
        if (!hunt->best)
            return false;

        victim_condemn(hunt->rm, hunt->best);
        VECTOR_PUSH(&hunt->eviction->victims, hunt->best);
        hunt->shortfall = resources_excess(hunt->shortfall, hunt->best->charged);
    }
    return true;
}

/* A later victim may be large enough to make an earlier one needless. */
static void spare_the_needless(struct hunt *hunt)
{
    struct eviction *eviction = hunt->eviction;
    size_t kept = 0;
    VECTOR_FOREACH(victim, &eviction->victims) {
        let_off(*victim);
        if (is_short_anywhere(hunt)) {
            victim_condemn(hunt->rm, *victim);
            eviction->masters += is_master(*victim);
            eviction->victims.items[kept++] = *victim;
        }
    }
    eviction->victims.count = kept;
}

bool eviction_plan(struct rm *rm, const struct ask *ask, struct node *node, struct eviction *ret)
{
    VECTOR_CLEAR(&ret->victims);
    *ret = (struct eviction){.node = node};
    struct hunt hunt = {rm, ask, ret};

    /* The node may have room while a parent's maximum has none, because a sibling has borrowed it.
     */
    bool is_possible = make_up(&hunt, node_shortfall(&hunt), NULL);
    for (const struct queue *queue = ask->app->queue; is_possible && queue; queue = queue->parent)
        is_possible = make_up(&hunt, queue_shortfall(&hunt, queue), queue);

    if (is_possible)
        spare_the_needless(&hunt);
    else
        eviction_undo(ret);
    return is_possible;
}

void eviction_undo(struct eviction *eviction)
{
    VECTOR_FOREACH(victim, &eviction->victims)
        let_off(*victim);
}

static int64_t oldest_victim(const struct eviction *eviction)
{
    int64_t serial = INT64_MAX;
    VECTOR_FOREACH(victim, &eviction->victims)
        serial = MIN(serial, (*victim)->serial);
    return serial;
}

bool eviction_is_gentler(const struct eviction *a, const struct eviction *b)
{
    if (a->masters != b->masters)
        return a->masters < b->masters;
    if (a->victims.count != b->victims.count)
        return a->victims.count < b->victims.count;
    return oldest_victim(a) > oldest_victim(b);
}
