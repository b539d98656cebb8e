#pragma once

#include "nm/supervisor/protocol.h"

/* For the supervisor's child: enters the container, gives up privilege and executes the command.
 * It returns only if one of those fails, having filled in `outcome` and told nmd.
 * `pipes` are for stdout and stderr, if the plan has the output relayed. */
void become_command(const struct plan *plan, const int pipes[2], struct outcome *outcome);

/* For a supervisor that cannot get as far as a child. */
void abandon_launch(struct outcome *outcome, const struct error *err);
