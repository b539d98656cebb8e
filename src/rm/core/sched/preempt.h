/* Gets a queue its guarantee back.
 *
 * Each round works out afresh which claims are owed room and whose containers stand in their way.
 * Those are warned; one that no round has let off by the end of the grace is stopped. So whatever
 * removes the need, such as a master that shrinks instead, also saves the container. */
#pragma once

#include "rm/core/rm.h"

/* Sets rm->preemption.next_round_ms: rounds run only while something waits. */
void preempt_keep_watch(struct rm *rm);
void preempt_run_round(struct rm *rm);

/* The container is no longer wanted, or has ended. */
void preempt_withdraw_warning(struct rm *rm, struct container *container);
