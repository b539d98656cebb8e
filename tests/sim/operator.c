/* Owners and admins, who resize, stop and kill behind the masters' backs. */
#include "rm/core/resize/resize.h"
#include "sim.h"

static struct container *pick_container(struct sim *sim)
{
    struct container *container = sim->rm->containers;
    for (int64_t skip = pick(sim, HASH_COUNT(container) + 1); skip--;)
        container = container->hh.next;
    return container;
}

static void meddle(struct sim *sim)
{
    struct container *container = pick_container(sim);
    int64_t roll = pick(sim, 100);
    if (container && roll < 40)
        resize_for_owner(sim->rm, container, pick_size(sim), &(struct error){0});
    else if (container && roll < 43)
        container_stop(sim->rm, container, EXIT_STATUS_STOPPED_BY_RM, "stopped");
    else if (container && roll < 45)
        application_kill(sim->rm, container->app, "killed");
}

void operator_tick(struct sim *sim, const struct message *message)
{
    if (sim->mood == SIM_BUSY)
        meddle(sim);
    if (sim->mood == SIM_CLOSING)
        for (struct application *app = sim->rm->apps; app; app = app->hh.next)
            application_kill(sim->rm, app, "closing");
    schedule(sim, TICK_MS, *message);
}
