#pragma once

#include "common/wire/token.h"
#include "nm/nmd.h"

/* Starts a container on a master's request or on rmd's order. `grant` is from the request's token.
 * `arena` and the request must last until the event ends. */
int start_container(struct nmd *nmd, struct arena *arena, const struct grant *grant,
                    const Pb__ContainerLaunchContext *context, struct error *err);
