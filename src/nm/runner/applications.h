/* Decides when an application's files and logs go. */
#pragma once

#include "nm/runner/host.h"

struct applications;

/* Blocks. The logs that an earlier nmd left are kept for the usual time from now. */
struct applications *applications_new(struct event_base *loop, struct workers *workers,
                                      const struct host *host);
void applications_free(struct applications *applications);

void applications_add_container(struct applications *applications, struct container_id id);

/* Also deletes the container's directory. */
void applications_remove_container(struct applications *applications, struct container_id id);

void applications_finish(struct applications *applications, struct app_id id);
