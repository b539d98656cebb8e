/* Why something waits, in a sentence worked out on demand: what holds it back, with the numbers and
 * the setting. The first two give NULL if nothing does. */
#pragma once

#include "common/base/arena.h"
#include "rm/core/model/application.h"

const char *explain_container(struct arena *arena, const struct rm *rm,
                              const struct container *container);
const char *explain_application(struct arena *arena, const struct rm *rm,
                                const struct application *app);

/* The limit of a queue or of a user. */
const char *explain_limit(struct arena *arena, const struct group *group);
