/* nmd around its core, and a host whose kernel takes its time and sometimes fails. */
#include "nm/core/change.h"
#include "nm/core/lifecycle.h"
#include "nm/core/report.h"
#include "sim.h"

enum {
    CALL_TIMEOUT_MS = 500
};

static void settle(struct sim *sim, int index, bool is_routine);

static struct sim_node *wake(struct sim *sim, int index)
{
    nm_advance(sim->nodes[index].core, sim_now(sim));
    return &sim->nodes[index];
}

static struct process *find_process(const struct sim_node *node, struct container_id id)
{
    struct process *process;
    HASH_FIND(hh, node->processes, &id, sizeof(id), process);
    return process;
}

static void on_host_event(struct sim *sim, const struct message *message)
{
    struct sim_node *node = wake(sim, message->node);
    const struct item *event = message->items.items;
    struct container_id id = event->grant.container;
    struct process *process = find_process(node, id);
    struct error err;

    if (!process) {
        /* It ended first. */
    } else if (event->kind == ITEM_RUNNING) {
        nm_started(node->core, id);
    } else if (event->kind == ITEM_ENDED) {
        HASH_DEL(node->processes, process);
        free(process);
        nm_ended(node->core, id, 0, "");
    } else if (process->used_mb > event->grant.size.memory_mb ||
               chance(sim, sim->fault_percent / 2)) {
        int code = process->used_mb > event->grant.size.memory_mb ? EBUSY : EIO;
        nm_resize_tried(node->core, id, error_format(&err, code, "not now"));
    } else {
        *(resources_fit(process->limit, event->grant.size) ? &sim->totals->grows
                                                           : &sim->totals->shrinks) += 1;
        process->limit = event->grant.size;
        nm_resize_tried(node->core, id, NULL);
    }
    settle(sim, message->node, false);
}

static void ask_host(struct sim *sim, int index, enum item_kind kind, struct container_id id,
                     struct resources size)
{
    struct message message = {on_host_event, .node = index};
    VECTOR_PUSH(&message.items, (struct item){kind, .grant = {id, .size = size}});
    schedule(sim, pick(sim, chance(sim, 10) ? 400 : 5), message);
}

static void carry_out(struct sim *sim, int index, const struct nm_effect *effect)
{
    struct sim_node *node = &sim->nodes[index];
    if (effect->kind == NM_START) {
        require(sim, !find_process(node, effect->id));
        struct process *process = NEW(struct process);
        *process = (struct process){effect->id, effect->size,
                                    .registration = node->core->membership.registration};
        HASH_ADD(hh, node->processes, id, sizeof(process->id), process);
        sim->totals->starts++;
        ask_host(sim, index, ITEM_RUNNING, effect->id, NO_RESOURCES);
    } else if (effect->kind == NM_TRY_RESIZE) {
        ask_host(sim, index, ITEM_RESIZE, effect->id, effect->size);
    } else if (effect->kind == NM_STOP) {
        ask_host(sim, index, ITEM_ENDED, effect->id, NO_RESOURCES);
    } else if (effect->kind == NM_ANSWER) {
        node->open_tickets--;
        sim->totals->refusals += effect->reason != NULL;
    }
}

static void add_reports(struct nm *core, struct message *heartbeat)
{
    const struct nm_container *container;
    TAILQ_FOREACH(container, &core->unreported, report_link) {
        struct grant said = {container->id, container->version, .size = container->size};
        if (container->size_news != SIZE_UNCHANGED && container->phase != PHASE_ENDED)
            VECTOR_PUSH(
                &heartbeat->items,
                (struct item){container->size_news == SIZE_REFUSED ? ITEM_REFUSED : ITEM_SIZE,
                              .grant = said});
        if (container->phase >= PHASE_RUNNING)
            VECTOR_PUSH(&heartbeat->items,
                        (struct item){container->phase == PHASE_ENDED ? ITEM_ENDED : ITEM_RUNNING,
                                      .grant = said});
    }
    nm_reports_sent(core);
}

static void call_rmd(struct sim *sim, int index, bool is_routine)
{
    struct sim_node *node = &sim->nodes[index];
    struct nm *core = node->core;
    int64_t registration = core->membership.registration;
    bool is_due =
        registration ? is_routine || !TAILQ_EMPTY(&core->unreported) : TAILQ_EMPTY(&core->live);
    if (!is_due || (node->call && sim->now_ms < node->call_deadline_ms) ||
        sim->now_ms < node->unplugged_until_ms)
        return;

    node->call = ++sim->last_sequence;
    node->call_deadline_ms = sim->now_ms + CALL_TIMEOUT_MS;
    struct message call = {registration ? rmd_on_heartbeat : rmd_on_register, index,
                           .call = node->call, .registration = registration,
                           .response_id = node->response_id};
    if (registration)
        add_reports(core, &call);
    transmit(sim, call);
}

static void settle(struct sim *sim, int index, bool is_routine)
{
    for (struct nm_effect effect; nm_take_effect(sim->nodes[index].core, &effect);
         free(effect.reason))
        carry_out(sim, index, &effect);
    call_rmd(sim, index, is_routine);
}

void node_start(struct sim *sim, int index)
{
    struct sim_node *node = &sim->nodes[index];
    node->address = (struct address){"node", index};
    node->address.host[4] = (char)('0' + index);
    node->capacity =
        (struct resources){1024 * (2 + pick(sim, 7)), 2 + pick(sim, 10), {pick(sim, 3)}};
    node->rack = pick_rack(sim);
    node->core = nm_new(address_label(&node->address).text, 500 + pick(sim, 3000), sim_now(sim));
    schedule(sim, pick(sim, 3000), (struct message){node_tick, .node = index});
}

void node_tick(struct sim *sim, const struct message *message)
{
    struct sim_node *node = wake(sim, message->node);
    if (sim->mood == SIM_BUSY) {
        for (struct process *process = node->processes; process; process = process->hh.next) {
            if (chance(sim, 10))
                process->used_mb = pick(sim, process->limit.memory_mb + 1);
            if (chance(sim, 1))
                ask_host(sim, message->node, ITEM_ENDED, process->id, NO_RESOURCES);
        }
        if (sim->fault_percent && pick(sim, 400) == 0)
            node->unplugged_until_ms = sim->now_ms + pick(sim, 10000);
    }
    settle(sim, message->node, chance(sim, 30) || sim->mood != SIM_BUSY);
    schedule(sim, TICK_MS, *message);
}

void node_on_registered(struct sim *sim, const struct message *message)
{
    struct sim_node *node = wake(sim, message->node);
    if (message->call == node->call) {
        node->call = node->response_id = 0;
        nm_join(node->core, (struct membership){sim->rm->identifier, message->registration, true,
                                                sim->rm->policy.step});
    }
    settle(sim, message->node, false);
}

/* A master's requests carry a ticket; rmd's orders do not. */
static void act(struct sim *sim, struct sim_node *node, const struct item *item, int64_t time_ms,
                void *ticket)
{
    struct nm *core = node->core;
    const struct grant *grant = &item->grant;
    struct error err;
    int result = -1;
    switch (item->kind) {
    case ITEM_START:
        nm_start(core, grant, NULL, &err);
        break;
    case ITEM_RESIZE:
        if (!ticket || nm_check_grant(core, grant, &err) == 0)
            result = nm_resize(core, grant->container, grant->version, grant->size, ticket, &err);
        break;
    case ITEM_DECREASE:
        result = nm_decrease(core, grant->container, grant->version, grant->size, ticket, &err);
        break;
    case ITEM_EXPIRE:
        sim->totals->expiries++;
        nm_expire_grant(core, grant->container, grant->version);
        break;
    case ITEM_STOP:
        if (!ticket || nm_find(core, grant->container))
            nm_stop(core, grant->container, EXIT_STATUS_STOPPED_BY_RM, "stopped");
        break;
    case ITEM_CONFIRM:
        nm_confirm(core, grant->container, time_ms);
        break;
    default:
        nm_finish_application(core, grant->container.attempt.app);
    }
    node->open_tickets += ticket && result == 0;
}

static void act_on_all(struct sim *sim, const struct message *message, void *ticket)
{
    VECTOR_FOREACH(item, &message->items)
        act(sim, &sim->nodes[message->node], item, message->time_ms, ticket);
}

void node_on_reply(struct sim *sim, const struct message *message)
{
    struct sim_node *node = wake(sim, message->node);
    if (message->call == node->call) {
        node->call = 0;
        node->response_id = message->response_id;
        if (message->failed)
            nm_leave(node->core, "resync");
        act_on_all(sim, message, NULL);
    }
    settle(sim, message->node, false);
}

void node_on_orders(struct sim *sim, const struct message *message)
{
    struct sim_node *node = wake(sim, message->node);
    if (message->registration == node->core->membership.registration &&
        sim->now_ms >= node->unplugged_until_ms)
        act_on_all(sim, message, NULL);
    settle(sim, message->node, false);
}

void node_on_master(struct sim *sim, const struct message *message)
{
    struct sim_node *node = wake(sim, message->node);
    if (node->core->membership.registration)
        act_on_all(sim, message, node);
    settle(sim, message->node, false);
}
