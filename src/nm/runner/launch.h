/* Turns a launch into directories, files and a plan for the supervisor. */
#pragma once

#include "nm/runner/host.h"
#include "nm/runner/size_file.h"
#include "nm/supervisor/protocol.h"

struct launch launch_copy(const struct launch *launch, struct arena *arena);

/* Blocks. Fills in all of the plan but the way into the enclosure. A failure may leave files. */
int launch_prepare(const struct host *host, const struct launch *launch, struct arena *arena,
                   struct size_file *size_file, struct plan *ret, struct error *err);
