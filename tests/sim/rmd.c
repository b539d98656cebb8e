/* What rmd's services do, on plain messages. */
#include "rm/core/model/master.h"
#include "rm/core/resize/resize.h"
#include "sim.h"

void rmd_start(struct sim *sim)
{
    struct rm_policy policy = {
        .calculator = chance(sim, 25) ? CALCULATOR_MEMORY : CALCULATOR_DOMINANT,
        .step = {128, 1},
        .largest = {5120, 6, {2}},
        .resize_enabled = true,
        .master_expiry_ms = 8000,
        .node_expiry_ms = 6000,
        .history_length = 3,
    };
    policy.grant_expiry_ms = 2000 + pick(sim, 4000);
    policy.grow_timeout_ms = 1000 + pick(sim, 8000);
    policy.reservation_timeout_ms = 1000 + pick(sim, 8000);
    policy.preemption_enabled = chance(sim, 80);
    policy.preemption_grace_ms = pick(sim, 2000);
    sim->rm = rm_new(&policy, sim_now(sim));
    replan_queues(sim);
}

static struct item granted(const struct sim *sim, enum item_kind kind,
                           const struct container *container, int32_t version,
                           struct resources size)
{
    int node = container->node->address.port;
    return (struct item){kind,
                         {container->id, version, size, "user", sim->nodes[node].core->name,
                          sim->now_ms + sim->rm->policy.grant_expiry_ms, sim->rm->identifier,
                          container->node->registration},
                         node};
}

static void add_orders(struct sim *sim, struct node *node, struct message *message)
{
    static const enum item_kind kinds[] = {[ORDER_START] = ITEM_START,
                                           [ORDER_RESIZE] = ITEM_RESIZE,
                                           [ORDER_EXPIRE] = ITEM_EXPIRE,
                                           [ORDER_STOP] = ITEM_STOP};
    for (const struct container *container; (container = node_take_order(sim->rm, node));)
        VECTOR_PUSH(&message->items, granted(sim, kinds[container_order(container)], container,
                                             container->issued_version, container->issued));
}

void rmd_settle(struct sim *sim)
{
    rm_schedule(sim->rm);
    VECTOR_FOREACH(effect, &sim->rm->effects) {
        sim->totals->lost_nodes += effect->kind == EFFECT_NODE_LEFT;
        if (effect->kind != EFFECT_NODE_HAS_ORDERS)
            continue;
        struct message orders = {node_on_orders, effect->node->address.port,
                                 .registration = effect->node->registration};
        add_orders(sim, effect->node, &orders);
        transmit(sim, orders);
    }
    sim->rm->effects.count = 0;
}

void rmd_on_register(struct sim *sim, const struct message *message)
{
    const struct sim_node *host = &sim->nodes[message->node];
    struct error err;
    struct node *node =
        node_register(sim->rm,
                      &(struct node_registration){
                          .address = host->address, .capacity = host->capacity, .rack = host->rack},
                      &err);
    require(sim, node);
    sim->limits_changed = true;
    transmit(sim, (struct message){node_on_registered, message->node, .call = message->call,
                                   .registration = node->registration});
}

static void take_report(struct sim *sim, const struct item *report)
{
    const struct grant *said = &report->grant;
    struct container *container = container_find(sim->rm, said->container);
    if (!container)
        return;
    sim->totals->preemptions +=
        report->kind == ITEM_ENDED && container->stop_status == EXIT_STATUS_PREEMPTED;
    if (report->kind == ITEM_RUNNING)
        container_started(sim->rm, container);
    else if (report->kind == ITEM_ENDED)
        container_ended(sim->rm, container, 0, "");
    else
        resize_report(sim->rm, container, said->version, said->size,
                      report->kind == ITEM_REFUSED ? "refused" : NULL);
}

void rmd_on_heartbeat(struct sim *sim, const struct message *message)
{
    struct node *node = node_find(sim->rm, &sim->nodes[message->node].address);
    struct message reply = {node_on_reply, message->node, .call = message->call};
    reply.failed = node->registration != message->registration ||
                   !node_heartbeat(sim->rm, node, message->response_id, &(struct node_metrics){0});
    if (!reply.failed) {
        reply.response_id = node->response_id;
        reply.time_ms = sim->now_ms + sim->rm->policy.grant_expiry_ms;
        for (size_t i = 0; i < node->finished_apps_sent; i++)
            VECTOR_PUSH(&reply.items,
                        (struct item){ITEM_FINISH_APP,
                                      .grant.container.attempt.app = node->finished_apps.items[i]});
        VECTOR_FOREACH(report, &message->items) {
            take_report(sim, report);
            VECTOR_PUSH(&reply.items, (struct item){ITEM_CONFIRM, .grant = report->grant});
        }
        rm_schedule(sim->rm);
        add_orders(sim, node, &reply);
    }
    transmit(sim, reply);
}

struct message rmd_read_mailbox(struct sim *sim, struct application *app)
{
    struct message news = {0};
    const struct container *container;
    TAILQ_FOREACH(container, &app->mailbox.containers, news_link)
        VECTOR_PUSH(&news.items,
                    granted(sim, container->news == NEWS_GRANTED ? ITEM_GRANTED : ITEM_UPDATED,
                            container, container->version, container->size));
    VECTOR_FOREACH(error, &app->mailbox.update_errors)
        VECTOR_PUSH(&news.items, (struct item){ITEM_REFUSED, .grant = {error->request.container,
                                                                       error->current_version}});
    VECTOR_FOREACH(ended, &app->mailbox.completions)
        VECTOR_PUSH(&news.items, (struct item){ITEM_ENDED, .grant.container = ended->container});
    master_answered(sim->rm, app, (struct bytes){(uint8_t *)"sent", 4});
    return news;
}
