/* A reservation: room on one node that is held for one container or one grow as it frees up. The
 * whole of the need counts against the node and the limits from the start. */
#pragma once

#include "rm/core/sched/ask.h"

struct claim {
    struct ask *ask;
    struct node *node;
    struct resources need;
    int64_t urgent_round; /* the last round of preemption that made room for it, or 0 */
    TAILQ_ENTRY(claim) ask_link, node_link, queue_link, urgent_link;
};

/* A node serves its claims oldest first, but a grow goes before its own application's asks. */
struct claim *claim_make(struct rm *rm, struct ask *ask, struct node *node);
void claim_set_need(struct rm *rm, struct claim *claim, struct resources need);
void claim_drop(struct rm *rm, struct claim *claim);

static inline bool claim_is_urgent(const struct claim *claim)
{
    return claim->urgent_round != 0;
}

/* The limit that keeps it from being granted, or NULL. Limits may have fallen since it was made,
 * and an urgent claim may have been made past one; it then goes before the other reservations. */
const struct group *claim_blocker(const struct claim *claim);

/* Puts it ahead of every claim on its node that this round of preemption has not put there. */
void claim_make_urgent(struct rm *rm, struct claim *claim);
void claim_end_urgency(struct rm *rm, struct claim *claim);

/* Notes progress for the node's reservation. It goes before the node's charge changes. */
void claims_note_release(struct rm *rm, struct node *node, struct release release);

/* The node's reservation has made no progress for too long, and is dropped. */
void claims_give_up(struct rm *rm, struct node *node);
