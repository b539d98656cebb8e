/* Asks systemd for a cgroup that `elastane local` may divide among its nodes. */
#pragma once

/* If that is needed and systemd will give one, starts `elastane local ARGUMENTS` afresh in it,
 * under the same pid. Otherwise it returns, having printed nothing. */
void scope_enter_if_needed(char *const *arguments);
