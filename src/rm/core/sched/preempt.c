#include "rm/core/sched/preempt.h"

#include "rm/core/model/application.h"
#include "rm/core/sched/claim.h"
#include "rm/core/sched/limits.h"
#include "rm/core/sched/locality.h"
#include "rm/core/sched/victims.h"

/* These bound a round on a large cluster. The next round goes on from the next node. */
enum {
    ROUND_INTERVAL_MS = 250,
    EFFORT_PER_ROUND = 100000, /* in nodes and containers looked at */
    NODES_COMPARED = 32,
    FAILED_ASKS_PER_QUEUE = 4,
};

/* One queue's part of a round. */
struct plea {
    struct rm *rm;
    struct queue *leaf;
    struct eviction best, trial;
    int failed_asks;
};

static void warn(struct rm *rm, struct container *container)
{
    container->owed = container->charged; /* unless victims_apportion() finds that less will do */
    if (container_is_warned(container))
        return;
    container->preempt_ms = rm->now.steady_ms + rm->policy.preemption_grace_ms;
    TAILQ_INSERT_TAIL(&rm->preemption.warned, container, warned_link);
    mailbox_post_warning(rm, container);
}

void preempt_withdraw_warning(struct rm *rm, struct container *container)
{
    if (!container_is_warned(container))
        return;
    container->preempt_ms = 0;
    TAILQ_REMOVE(&rm->preemption.warned, container, warned_link);
    mailbox_retract_warning(container);
}

static void drop_others_reservations(struct rm *rm, const struct claim *urgent)
{
    struct claim *claim, *next;
    TAILQ_FOREACH_SAFE(claim, &urgent->node->claims, node_link, next)
        if (!claim->ask->growing && !claim_is_urgent(claim) &&
            claim->ask->app->queue != urgent->ask->app->queue)
            claim_drop(rm, claim);
}

/* Acts on plea->best, whose victims are condemned. None is stopped until all may be, since some
 * alone would die for nothing. */
static void enforce(struct plea *plea, struct claim *claim)
{
    struct rm *rm = plea->rm;
    claim_make_urgent(rm, claim);
    drop_others_reservations(rm, claim);
    for (struct queue *queue = plea->leaf; queue; queue = queue->parent)
        queue->promised = resources_add(queue->promised, claim->need);

    bool all_are_due = true;
    VECTOR_FOREACH(victim, &plea->best.victims) {
        warn(rm, *victim);
        all_are_due &= (*victim)->preempt_ms <= rm->now.steady_ms;
    }
    victims_apportion(rm, claim->node);
    if (all_are_due)
        VECTOR_FOREACH(victim, &plea->best.victims)
            container_stop(rm, *victim, EXIT_STATUS_PREEMPTED,
                           "preempted, to give another queue its guaranteed capacity");
}

static bool has_effort_left(const struct rm *rm)
{
    return rm->preemption.effort < EFFORT_PER_ROUND;
}

/* Leaves the gentlest eviction that it finds in plea->best, with its victims condemned. */
static bool find_eviction(struct plea *plea, const struct ask *ask)
{
    struct rm *rm = plea->rm;
    if (ask->growing)
        return eviction_plan(rm, ask, ask->growing->node, &plea->best);

    int found = 0;
    for (unsigned left = HASH_COUNT(rm->nodes);
         left && found < NODES_COMPARED && has_effort_left(rm); left--) {
        struct node *node = rm->preemption.next_node ?: rm->nodes;
        rm->preemption.next_node = node->hh.next;
        rm->preemption.effort++;
        if (node->state != NODE_RUNNING || !locality_could_fit(ask, node) ||
            !locality_permits(ask, node) || !eviction_plan(rm, ask, node, &plea->trial))
            continue;
        eviction_undo(&plea->trial);
        if (found++ == 0 || eviction_is_gentler(&plea->trial, &plea->best))
            plea->trial = TAKE_LEAVING(plea->best, plea->trial);
    }
    return found && eviction_plan(rm, ask, plea->best.node, &plea->best);
}

static bool is_owed(const struct plea *plea, const struct ask *ask)
{
    const struct queue *leaf = plea->leaf;
    struct resources held = resources_add(leaf->group.charged, leaf->promised);
    return queue_guarantees(plea->rm, leaf, resources_add(held, ask->size));
}

static void *if_room_can_be_made(void *ask, void *context)
{
    struct plea *plea = context;
    if (plea->failed_asks >= FAILED_ASKS_PER_QUEUE || !is_owed(plea, ask))
        return NULL;
    if (find_eviction(plea, ask))
        return ask;
    plea->failed_asks++;
    return NULL;
}

static bool deserves_room(const struct plea *plea, const struct claim *claim)
{
    const struct group *blocker = group_charge_blocker(&claim->ask->app->group, claim->need);
    return is_owed(plea, claim->ask) && (!blocker || blocker->kind == GROUP_QUEUE);
}

/* What is under way goes first and in a fixed order, so that the same victims are chosen. */
static void renew_urgent_claims(struct plea *plea)
{
    struct rm *rm = plea->rm;
    struct claim *claim = TAILQ_FIRST(&rm->preemption.urgent);
    while (claim) {
        plea->leaf = claim->ask->app->queue;
        bool is_renewed =
            deserves_room(plea, claim) && eviction_plan(rm, claim->ask, claim->node, &plea->best);
        if (is_renewed)
            enforce(plea, claim);
        /* Only now, since stopping a victim ends its grow, whose claim may be the next. */
        struct claim *next = TAILQ_NEXT(claim, urgent_link);
        if (!is_renewed)
            claim_end_urgency(rm, claim);
        claim = next;
    }
}

/* It goes to whichever node costs least. */
static void plead_for_claim(struct plea *plea, struct claim *claim)
{
    struct ask *ask = claim->ask;
    if (claim_is_urgent(claim) || !deserves_room(plea, claim) || !if_room_can_be_made(ask, plea))
        return;
    if (plea->best.node != claim->node) {
        claim_drop(plea->rm, claim);
        claim = claim_make(plea->rm, ask, plea->best.node);
    }
    enforce(plea, claim);
}

/* The next ask without a claim for which plea->best makes room. */
static struct ask *next_ask(struct plea *plea)
{
    struct rm *rm = plea->rm;
    const struct queue *leaf = plea->leaf;
    struct resources room = UNLIMITED_RESOURCES;
    room.memory_mb = portion_size(&leaf->guarantee).memory_mb - leaf->group.charged.memory_mb -
                     leaf->promised.memory_mb;

    struct ask *ask = NULL;
    for (enum lane lane = 0; !ask && lane < LANES; lane++)
        ask = group_next_ask(rm, &leaf->group, lane, room, if_room_can_be_made, plea);
    if (ask)
        return ask;

    TAILQ_FOREACH(ask, &leaf->parked_asks, parked_link) {
        const struct group *blocker = group_blocker(&ask->app->group, ask->size);
        bool is_allowed = !blocker || (blocker->kind == GROUP_QUEUE && blocker != &leaf->group);
        if (ask_is_hungry(ask) && is_allowed && if_room_can_be_made(ask, plea))
            return ask;
    }
    return NULL;
}

static void plead_for_leaf(struct plea *plea)
{
    plea->failed_asks = 0;
    struct claim *claim, *next;
    TAILQ_FOREACH_SAFE(claim, &plea->leaf->claims, queue_link, next)
        plead_for_claim(plea, claim);

    plea->failed_asks = 0;
    for (struct ask *ask; has_effort_left(plea->rm) && (ask = next_ask(plea));)
        enforce(plea, claim_make(plea->rm, ask, plea->best.node));
}

static bool wants_its_guarantee(const struct rm *rm, const struct queue *queue)
{
    const struct group *group = &queue->group;
    bool waits = group->members[LANE_GROWS].count || group->members[LANE_ASKS].count ||
                 !TAILQ_EMPTY(&queue->claims) || !TAILQ_EMPTY(&queue->parked_asks);
    return waits && queue_is_leaf(queue) && queue_share(rm, queue, group->charged) < 1;
}

/* Starts from a different queue each round, so that none can use up the effort of all. */
static void plead_for_leaves(struct plea *plea)
{
    struct rm *rm = plea->rm;
    struct queue *first = rm->queues;
    for (int64_t skip = rm->preemption.round % HASH_COUNT(rm->queues); skip; skip--)
        first = first->hh.next;

    plea->leaf = first;
    do {
        if (wants_its_guarantee(rm, plea->leaf))
            plead_for_leaf(plea);
    } while ((plea->leaf = plea->leaf->hh.next ?: rm->queues) != first && has_effort_left(rm));
}

void preempt_run_round(struct rm *rm)
{
    struct preemption *preemption = &rm->preemption;
    preemption->round++;
    preemption->last_round_ms = rm->now.steady_ms;
    preemption->next_round_ms = NEVER;
    preemption->effort = 0;

    bool anyone_borrows = false;
    for (struct queue *queue = rm->queues; queue; queue = queue->hh.next) {
        queue->condemned = queue->promised = NO_RESOURCES;
        anyone_borrows |=
            queue_is_leaf(queue) && !queue_guarantees(rm, queue, group_used(&queue->group));
    }
    struct container *container, *next;
    TAILQ_FOREACH(container, &preemption->warned, warned_link)
        if (container->stop_reason)
            victim_condemn(rm, container);

    struct plea plea = {.rm = rm};
    renew_urgent_claims(&plea);
    if (anyone_borrows)
        plead_for_leaves(&plea);
    VECTOR_CLEAR(&plea.best.victims);
    VECTOR_CLEAR(&plea.trial.victims);

    TAILQ_FOREACH_SAFE(container, &preemption->warned, warned_link, next)
        if (container->condemned_round != preemption->round)
            preempt_withdraw_warning(rm, container);
}

void preempt_keep_watch(struct rm *rm)
{
    struct preemption *preemption = &rm->preemption;
    bool has_rival_queues = HASH_COUNT(rm->queues) > 2;
    bool is_needed = (rm->policy.preemption_enabled && has_rival_queues && rm->ask_count) ||
                     !TAILQ_EMPTY(&preemption->warned);
    preemption->next_round_ms = is_needed ? preemption->last_round_ms + ROUND_INTERVAL_MS : NEVER;
}
