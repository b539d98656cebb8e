/* nmd's core. Events and the time go in, effects come out, and nothing here does I/O.
 *
 * Whoever drives it calls nm_advance(), then any events (here and in lifecycle.h, change.h and
 * report.h), and last carries out the effects. */
#pragma once

#include <bsd/sys/queue.h>
#include <uthash.h>

#include "common/base/container.h"
#include "common/base/instant.h"
#include "common/base/vector.h"

/* What rmd says when the node registers. */
struct membership {
    int64_t rm_identifier;
    int64_t registration; /* 0 while the node is not registered */
    bool resize_enabled;
    struct resources step;
};

enum phase {
    PHASE_NEW, /* changed before it was started */
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_ENDED,
};

enum size_news {
    SIZE_UNCHANGED,
    SIZE_INCREASED,
    SIZE_DECREASED,
    SIZE_REFUSED
};

struct nm_container {
    struct container_id id;
    enum phase phase;
    bool was_launched;

    int32_t version;
    struct resources size; /* what is enforced, or will be from its start */
    char *refusal;         /* why `version` did not get its size, if it did not */
    struct change *change, *next_change;

    /* Why it is being stopped, which is reported in place of how the process died. */
    const char *stop_reason;
    int exit_status;
    char *diagnostics;

    enum size_news size_news;
    int64_t revision, sent_revision, confirmed_revision;
    int64_t forget_ms; /* on the wall clock, which tokens expire by */

    TAILQ_ENTRY(nm_container) live_link, report_link, grave_link;
    UT_hash_handle hh;
};

struct nm_effect {
    enum nm_effect_kind {
        NM_START,           /* with `size` and the launch that is in `data` */
        NM_TRY_RESIZE,      /* to `size`; leads to nm_resize_tried() */
        NM_WITHDRAW_TARGET, /* of a shrink that was waiting */
        NM_STOP,
        NM_SIGNAL,
        NM_ANSWER, /* the ticket in `data`: enforced, or refused for `reason` */
        NM_FINISH_APP,
    } kind;
    struct container_id id;
    struct resources size;
    enum container_signal signal;
    void *data;
    char *reason; /* whoever takes the effect frees it */
};

struct nm {
    char *name; /* host:port */
    int64_t shrink_timeout_ms;
    struct instant now;
    struct membership membership;
    struct node_metrics metrics;

    VECTOR(struct nm_effect) effects;
    size_t effects_taken;

    struct nm_container *containers;       /* by id */
    TAILQ_HEAD(, nm_container) live;       /* starting or running */
    TAILQ_HEAD(, nm_container) unreported; /* with a revision that rmd has not confirmed */
    TAILQ_HEAD(, nm_container) graveyard;  /* ended, and kept to refuse tokens that are still out */
    TAILQ_HEAD(, change) waiting_shrinks;
    struct nm_app *apps; /* that have files here */
};

struct nm *nm_new(const char *name, int64_t shrink_timeout_ms, struct instant now);

/* No container may be live. */
void nm_free(struct nm *nm);

void nm_advance(struct nm *nm, struct instant now);
int64_t nm_next_deadline(const struct nm *nm);
bool nm_take_effect(struct nm *nm, struct nm_effect *ret);

struct nm_container *nm_find(const struct nm *nm, struct container_id id);

/* rmd no longer counts on this node, or soon will not. Stops everything. `reason` is a constant. */
void nm_leave(struct nm *nm, const char *reason);

/* No container may be live. Forgets them all, since their tokens are now void. */
void nm_join(struct nm *nm, struct membership membership);

/* Is a grant, whose signature holds, good here and now? */
int nm_check_grant(const struct nm *nm, const struct grant *grant, struct error *err);

void nm_finish_application(struct nm *nm, struct app_id id);

/* ---- For the rest of the core ---- */

void nm_emit(struct nm *nm, struct nm_effect effect);
struct nm_container *nm_find_or_add(struct nm *nm, struct container_id id);
void nm_note_application(struct nm *nm, struct app_id id);
