/* What rmd has yet to confirm. A heartbeat carries the present state of every container in
 * nm->unreported, so a lost one costs only time. One heartbeat is under way at a time. */
#pragma once

#include "nm/core/nm.h"

/* A heartbeat has gone out with all of nm->unreported. */
void nm_reports_sent(struct nm *nm);

/* Its reply confirms a container. */
void nm_confirm(struct nm *nm, struct container_id id, int64_t tokens_expire_by_ms);

/* ---- For the rest of the core ---- */

void report_change(struct nm *nm, struct nm_container *container);
void report_size(struct nm *nm, struct nm_container *container, enum size_news news);
