/* The promises, against the hosts' kernels and against what the masters have heard. */
#include "rm/core/resize/resize.h"
#include "rm/core/sched/explain.h"
#include "rm/core/sched/limits.h"
#include "rm/core/sched/locality.h"
#include "sim.h"

/* No room is handed out twice: whatever a kernel allows, rmd has charged. */
static void check_host(const struct sim *sim, const struct sim_node *host)
{
    const struct node *node = node_find(sim->rm, &host->address);
    struct resources limits = {0};
    for (struct process *process = host->processes; process; process = process->hh.next) {
        const struct nm_container *local = nm_find(host->core, process->id);
        require(sim, local && resources_equal(local->size, process->limit));
        require(sim, local->version >= TAKE_LEAVING(process->version_seen, local->version));
        limits = resources_add(limits, process->limit);

        if (node->state == NODE_RUNNING && node->registration == process->registration) {
            const struct container *container = container_find(sim->rm, process->id);
            require(sim, container && resources_fit(process->limit, container->charged));
        }
    }
    require(sim, resources_fit(limits, as_counted(sim->rm, host->capacity)));
    require(sim, resources_equal(limits, host->core->metrics.enforced));
}

void check_step(const struct sim *sim)
{
    check_books(sim);
    for (int i = 0; i < sim->node_count; i++)
        check_host(sim, &sim->nodes[i]);
}

/* Once all is quiet, every request has had its answer and everyone agrees on every size. */
void check_calm(const struct sim *sim)
{
    for (int i = 0; i < sim->master_count; i++)
        for (const struct holding *holding = sim->masters[i].holdings; holding;
             holding = holding->hh.next)
            require(sim, !holding->awaits_answer);
    for (int i = 0; i < sim->node_count; i++)
        require(sim, sim->nodes[i].open_tickets == 0);

    for (const struct container *container = sim->rm->containers; container;
         container = container->hh.next) {
        require(sim, !resize_is_open(container) && container->delivery == DELIVERY_DONE);
        const struct nm_container *local =
            nm_find(sim->nodes[container->node->address.port].core, container->id);
        if (container->started) {
            require(sim, local && local->version == container->version);
            require(sim, resources_equal(local->size, container->charged));
        }
    }
}

static bool could_be_served(const struct sim *sim, const struct ask *ask)
{
    for (const struct group *group = &ask->app->group; group; group = group->parent)
        if (!resources_fit(resources_add(group->charged, ask->size), group->limit))
            return false;
    for (const struct node *node = sim->rm->nodes; node; node = node->hh.next)
        if (node->state == NODE_RUNNING && locality_permits(ask, node) &&
            resources_fit(resources_add(node->charged, ask->size), node->usable))
            return true;
    return false;
}

/* With only masters left, every ask has been served that can be, and the rest can say why not. */
void check_drained(const struct sim *sim)
{
    AUTO_ARENA struct arena arena = {0};
    for (const struct application *app = sim->rm->apps; app; app = app->hh.next) {
        for (const struct ask *ask = app->asks; ask; ask = ask->hh.next) {
            require(sim, !app->is_admitted || !could_be_served(sim, ask));
            require(sim, explain_application(&arena, sim->rm, app));
        }
    }
}

void check_closed(const struct sim *sim)
{
    require(sim, !sim->rm->containers && resources_are_none(group_used(&sim->rm->root->group)));
    require(sim, sim->rm->ask_count == 0 && TAILQ_EMPTY(&sim->rm->preemption.warned));
    require(sim, HASH_COUNT(sim->rm->apps) <= sim->rm->policy.history_length);
    for (int i = 0; i < sim->node_count; i++) {
        const struct sim_node *host = &sim->nodes[i];
        require(sim, !host->processes && !host->core->containers);
        require(sim, !host->core->apps);
    }
}
