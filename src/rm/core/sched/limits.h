/* What the plan's percentages and weights come to on the cluster as it is now. */
#pragma once

#include "rm/core/model/queue.h"

/* Works out every queue's guarantee and limits afresh. */
void limits_apply(struct rm *rm, bool plan_changed);

/* The largest fraction of `whole` that `used` takes of any resource that counts. */
double dominant_share(const struct rm *rm, struct resources used, const struct portion *whole);

/* How much of the queue's guarantee `used` is: 1 is all of it. */
double queue_share(const struct rm *rm, const struct queue *queue, struct resources used);
bool queue_guarantees(const struct rm *rm, const struct queue *queue, struct resources used);

/* The whole units in a portion. */
struct resources portion_size(const struct portion *portion);

/* Lifts the bound on vcores where they are not counted. */
struct resources as_counted(const struct rm *rm, struct resources bound);

/* Has it an equal share among the users who want more, or the queue's minimum if that is larger? */
bool queue_user_has_share(const struct rm *rm, const struct queue_user *user);
void queue_user_reindexed(struct queue_user *user);
