/* The promises, against totals that are recomputed from scratch and against the hosts' kernels. */
#include "rm/core/resize/resize.h"
#include "sim.h"

static struct resources expected_reservation(const struct container *container)
{
    if (!resize_is_waiting(container))
        return NO_RESOURCES;
    return resources_excess(container->resize->request.target, container->charged);
}

static void check_node_totals(const struct sim *sim, const struct node *node)
{
    struct resources charged = {0}, reserved = {0};
    int64_t count = 0;
    const struct container *container;
    TAILQ_FOREACH(container, &node->containers, node_link) {
        require(sim, resources_equal(container->charged,
                                     resources_max(container->enforced, container->issued_peak)));
        charged = resources_add(charged, container->charged);
        reserved = resources_add(reserved, expected_reservation(container));
        count++;
    }
    require(sim, resources_equal(node->charged, charged));
    require(sim, resources_equal(node->reserved, reserved));
    require(sim, resources_fit(node->charged, node->capacity));
    require(sim, node->container_count == count);
    require(sim, node->state == NODE_RUNNING || count == 0);
}

/* Nothing waits that could be served. */
static void check_no_idle_room(const struct sim *sim, const struct application *app)
{
    for (const struct ask *ask = app->asks; ask; ask = ask->hh.next)
        for (const struct node *node = sim->rm->nodes; node; node = node->hh.next)
            require(sim, node->state != NODE_RUNNING || !resources_fit(ask->size, node_room(node)));
}

static void check_rm_totals(const struct sim *sim)
{
    const struct rm *rm = sim->rm;
    struct resources capacity = {0}, on_nodes = {0}, in_apps = {0};
    for (const struct node *node = rm->nodes; node; node = node->hh.next) {
        check_node_totals(sim, node);
        on_nodes = resources_add(on_nodes, node->charged);
        if (node->state == NODE_RUNNING)
            capacity = resources_add(capacity, node->capacity);
    }
    for (const struct application *app = rm->apps; app; app = app->hh.next) {
        struct resources charged = {0};
        const struct container *container;
        TAILQ_FOREACH(container, &app->containers, app_link)
            charged = resources_add(charged, container->charged);
        require(sim, resources_equal(app->charged, charged));
        in_apps = resources_add(in_apps, charged);
        check_no_idle_room(sim, app);
    }
    require(sim, resources_equal(rm->capacity, capacity));
    require(sim, resources_equal(rm->charged, on_nodes));
    require(sim, resources_equal(rm->charged, in_apps));
}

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
    require(sim, resources_fit(limits, host->capacity));
    require(sim, resources_equal(limits, host->core->metrics.enforced));
}

void check_step(const struct sim *sim)
{
    check_rm_totals(sim);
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

void check_closed(const struct sim *sim)
{
    require(sim, !sim->rm->containers && resources_equal(sim->rm->charged, NO_RESOURCES));
    require(sim, HASH_COUNT(sim->rm->apps) <= sim->rm->policy.history_length);
    for (int i = 0; i < sim->node_count; i++) {
        const struct sim_node *host = &sim->nodes[i];
        require(sim, !host->processes && !host->core->containers);
        require(sim, !host->core->apps);
    }
}
