/* rmd's core against many of nmd's, with masters and owners acting at random over a network that
 * delays, repeats and loses messages. Everything follows from one seed. */
#pragma once

#include "nm/core/nm.h"
#include "rm/core/model/application.h"
#include "rm/core/model/node.h"

enum {
    NODES_MAX = 8,
    MASTERS_MAX = 10,
    TICK_MS = 200,
    DELAY_MS_MAX = 1500
};

/* One line of a message. */
struct item {
    enum item_kind {
        ITEM_START,
        ITEM_RESIZE,
        ITEM_DECREASE,
        ITEM_EXPIRE,
        ITEM_STOP,
        ITEM_CONFIRM,
        ITEM_FINISH_APP,
        ITEM_RUNNING,
        ITEM_SIZE,
        ITEM_REFUSED,
        ITEM_ENDED,
        ITEM_GRANTED,
        ITEM_UPDATED,
    } kind;
    struct grant grant; /* as much of it as the kind needs */
    int node;
};

struct sim;

struct message {
    void (*deliver)(struct sim *sim, const struct message *message);
    int node, master;
    int64_t call; /* ties a reply to its request */
    int64_t registration;
    int32_t response_id;
    int64_t time_ms;
    bool failed;
    VECTOR(struct item) items;

    int64_t due_ms, sequence;
};

/* A container's processes, as the kernel has them. */
struct process {
    struct container_id id;
    struct resources limit;
    int64_t used_mb;
    int64_t registration;
    int32_t version_seen;
    UT_hash_handle hh;
};

struct sim_node {
    struct address address;
    struct resources capacity;
    const char *rack;
    struct nm *core;
    struct process *processes;

    int64_t call, call_deadline_ms; /* the call is 0 while none is open */
    int32_t response_id;
    int64_t unplugged_until_ms;
    int64_t open_tickets;
};

/* What a master knows of one of its containers. */
struct holding {
    struct grant grant;
    int node;
    bool awaits_answer; /* to a resize that it asked of rmd */
    UT_hash_handle hh;
};

struct sim_master {
    struct attempt_id attempt; /* its number is 0 while there is no application */
    struct holding *holdings;
    struct request *open_request;
    int32_t response_id;
    int64_t silent_until_ms;
    bool was_admitted;
    struct message last_reply; /* rmd's copy */
};

struct sim {
    uint64_t seed, random;
    int64_t now_ms, steps;
    uint64_t trace; /* a hash of all that has happened */
    int fault_percent;
    enum {
        SIM_BUSY,
        SIM_CALM,
        SIM_DRAINING, /* every container but the masters soon ends */
        SIM_CLOSING
    } mood;

    VECTOR(struct message) queue; /* a heap, soonest first */
    int64_t last_sequence;

    struct rm *rm;
    struct memory *memories; /* by container */
    bool limits_changed;     /* in this step, perhaps after a grant */
    struct sim_node nodes[NODES_MAX];
    struct sim_master masters[MASTERS_MAX];
    int node_count, master_count;

    struct sim_totals *totals;
};

/* Shows that the runs reach what they are meant to check. */
struct sim_totals {
    int64_t steps, starts, grows, shrinks, refusals, expiries, lost_nodes;
    int64_t reserved_steps, preemptions, refreshes, moves;
};

/* Aborts if a check fails. Returns the trace. */
uint64_t sim_run(uint64_t seed, struct sim_totals *totals);

/* ---- sim.c ---- */

int64_t pick(struct sim *sim, int64_t bound);
bool chance(struct sim *sim, int percent);
struct resources pick_size(struct sim *sim);
const char *pick_rack(struct sim *sim);
struct instant sim_now(const struct sim *sim);

/* Both take the message's items. The first is for what happens within one host. */
void schedule(struct sim *sim, int64_t delay_ms, struct message message);
void transmit(struct sim *sim, struct message message);
struct message copy_message(const struct message *message);

#define require(sim, condition)                                                                    \
    ((condition) ? (void)0 : sim_fail(sim, #condition, __FILE__, __LINE__))
_Noreturn void sim_fail(const struct sim *sim, const char *condition, const char *file, int line);

/* ---- rmd.c: what rmd's services do ---- */

void rmd_start(struct sim *sim);
void rmd_settle(struct sim *sim);
void rmd_on_register(struct sim *sim, const struct message *message);
void rmd_on_heartbeat(struct sim *sim, const struct message *message);
struct message rmd_read_mailbox(struct sim *sim, struct application *app);

/* ---- node.c: nmd and its host ---- */

void node_start(struct sim *sim, int index);
void node_tick(struct sim *sim, const struct message *message);
void node_on_registered(struct sim *sim, const struct message *message);
void node_on_reply(struct sim *sim, const struct message *message);
void node_on_orders(struct sim *sim, const struct message *message);
void node_on_master(struct sim *sim, const struct message *message);

/* ---- master.c, operator.c ---- */

void master_tick(struct sim *sim, const struct message *message);
void master_reset(struct sim_master *master);
void operator_tick(struct sim *sim, const struct message *message);

/* ---- queues.c ---- */

void replan_queues(struct sim *sim);
const char *pick_queue(struct sim *sim);

/* ---- books.c, history.c, promises.c ---- */

void check_history(struct sim *sim);
void forget_history(struct sim *sim);
void check_books(const struct sim *sim);
void check_step(const struct sim *sim);
void check_calm(const struct sim *sim);
void check_drained(const struct sim *sim);
void check_closed(const struct sim *sim);
