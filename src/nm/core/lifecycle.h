/* Containers start once and end once, however often anyone asks. */
#pragma once

#include "nm/core/nm.h"

/* `launch` comes back in the NM_START effect, if there is one. */
int nm_start(struct nm *nm, const struct grant *grant, void *launch, struct error *err);

/* One that was never started ends at once, and then cannot be. `reason` is a constant. */
void nm_stop(struct nm *nm, struct container_id id, enum exit_status status, const char *reason);

void nm_signal(struct nm *nm, struct container_id id, enum container_signal signal);

/* What the host says. */
void nm_started(struct nm *nm, struct container_id id);
void nm_ended(struct nm *nm, struct container_id id, int exit_status, const char *diagnostics);

static inline bool nm_is_live(const struct nm_container *container)
{
    return container->phase == PHASE_STARTING || container->phase == PHASE_RUNNING;
}
