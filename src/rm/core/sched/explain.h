/* Why something waits, in a sentence worked out on demand. Each gives NULL if nothing does. */
#pragma once

#include "common/base/arena.h"
#include "rm/core/model/application.h"

const char *explain_container(struct arena *arena, const struct container *container);
const char *explain_application(struct arena *arena, const struct rm *rm,
                                const struct application *app);
