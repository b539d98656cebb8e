/* The loop's side of each container. Calls and events only note what is wanted; advance() turns
 * that into jobs, one at a time, so no step can overtake another or see a stale size. */
#include "nm/runner/runner.h"

#include <signal.h>
#include <unistd.h>
#include <uthash.h>

#include "common/base/log.h"
#include "common/base/vector.h"
#include "common/loop/clock.h"
#include "nm/runner/applications.h"
#include "nm/runner/instance.h"
#include "nm/runner/output.h"

enum {
    FINISH_RETRY_MS = 1000
};

enum phase {
    SPAWNING,
    SUPERVISED,
    FINISHING
};

struct container {
    struct container_id id;
    struct runner *runner;
    enum phase phase;
    bool awaits_reader;
    struct supervisor supervisor;
    VECTOR(uint8_t) early_orders; /* that came before there was a supervisor */
    struct event *on_launch, *on_exit;
    struct event *timer; /* for the next inspection, or the next try to finish */

    bool wants_resize, wants_withdrawal, timer_fired;
    struct resources target;
    int64_t used_mb;
    bool inspection_fails;

    bool busy;
    struct job { /* the worker's while `busy` */
        struct instance instance;
        struct resources target;
        int64_t used_mb;
        bool failed;
        struct error err;
    } job;

    UT_hash_handle hh;
};

struct runner {
    struct event_base *loop;
    struct workers *workers;
    const struct runner_events *events;
    void *context;
    struct host *host;
    struct applications *applications;
    struct outputs *outputs;
    struct container *containers;
};

static void advance(struct container *container);

static void submit(struct container *container, void (*work)(void *job), void (*done)(void *job))
{
    container->busy = true;
    workers_submit(container->runner->workers, work, done, &container->job);
}

static struct container *take_back(struct job *job)
{
    struct container *container = CONTAINER_OF(job, struct container, job);
    container->busy = false;
    return container;
}

static void schedule_inspection(const struct container *container)
{
    timer_start(container->timer,
                enforcer_inspection_interval_ms(container->runner->host->enforcer));
}

static void on_timer(UNUSED int fd, UNUSED short events, void *argument)
{
    struct container *container = argument;
    container->timer_fired = true;
    advance(container);
}

static void on_launch(UNUSED int fd, UNUSED short events, void *argument)
{
    struct container *container = argument;
    struct runner *runner = container->runner;
    event_free(TAKE(container->on_launch));
    AUTO_CLOSE int launch_fd = TAKE_FD(container->supervisor.launch_fd);
    if (read(launch_fd, &(char){0}, 1) != 0)
        return;
    schedule_inspection(container);
    outputs_notify(runner->outputs, container->id, false);
    runner->events->started(runner->context, container->id);
}

static void begin_finishing(struct container *container)
{
    container->phase = FINISHING;
    container->timer_fired = true;
    event_del(container->timer);
    advance(container);
}

static void on_supervisor_exit(UNUSED int fd, UNUSED short events, void *argument)
{
    struct container *container = argument;
    event_free(TAKE(container->on_exit));
    if (container->on_launch)
        on_launch(-1, 0, container);
    begin_finishing(container);
}

static void start(void *argument)
{
    struct job *job = argument;
    instance_start(&job->instance);
}

static struct event *await_readable(struct container *container, int fd, event_callback_fn callback)
{
    struct event *event = event_new(container->runner->loop, fd, EV_READ, callback, container);
    event_add(event, NULL);
    return event;
}

static void on_spawned(void *job)
{
    struct container *container = take_back(job);
    const struct supervisor *supervisor = &container->supervisor;
    container->supervisor = container->job.instance.supervisor;
    if (!supervisor->pid) {
        begin_finishing(container);
        return;
    }
    container->phase = SUPERVISED;
    container->on_launch = await_readable(container, supervisor->launch_fd, on_launch);
    container->on_exit = await_readable(container, supervisor->orders_fd, on_supervisor_exit);
    VECTOR_FOREACH(order, &container->early_orders)
        supervisor_order(supervisor, *order);
    advance(container);
}

static void resize(void *argument)
{
    struct job *job = argument;
    job->failed = instance_resize(&job->instance, job->target, &job->err) < 0;
}

static void on_resized(void *argument)
{
    const struct job *job = argument;
    struct container *container = take_back(argument);
    struct runner *runner = container->runner;
    bool failed = job->failed;
    struct error err = job->err;
    advance(container);
    runner->events->resized(runner->context, container->id, failed ? &err : NULL);
}

static void withdraw_target(void *argument)
{
    struct job *job = argument;
    instance_withdraw_target(&job->instance);
}

static void on_withdrawn(void *job)
{
    advance(take_back(job));
}

static void inspect(void *argument)
{
    struct job *job = argument;
    job->failed = instance_inspect(&job->instance, &job->used_mb, &job->err) < 0;
}

static void on_inspected(void *argument)
{
    const struct job *job = argument;
    struct container *container = take_back(argument);
    if (job->failed && !container->inspection_fails)
        log_warning("%s: %s", container_label(container->id).text, job->err.message);
    container->inspection_fails = job->failed;
    container->used_mb = job->used_mb;
    if (container->phase == SUPERVISED)
        schedule_inspection(container);
    advance(container);
}

static void finish(void *argument)
{
    struct job *job = argument;
    job->failed = instance_finish(&job->instance, &job->err) < 0;
}

static void free_container(struct container *container)
{
    instance_clear(&container->job.instance);
    close_descriptor(&container->supervisor.orders_fd);
    event_free(container->timer);
    VECTOR_CLEAR(&container->early_orders);
    free(container);
}

static void on_finished(void *argument)
{
    const struct job *job = argument;
    struct container *container = take_back(argument);
    struct runner *runner = container->runner;
    if (job->failed) {
        /* Its room is not free while a process lingers, as one can in a stuck system call. */
        log_warning("%s has yet to end: %s", container_label(container->id).text, job->err.message);
        timer_start(container->timer, FINISH_RETRY_MS);
        return;
    }
    HASH_DEL(runner->containers, container);
    outputs_notify(runner->outputs, container->id, true);
    applications_remove_container(runner->applications, container->id);
    runner->events->ended(runner->context, container->id, job->instance.exit_status,
                          job->instance.diagnostics);
    free_container(container);
}

static void advance(struct container *container)
{
    if (container->busy)
        return;
    if (TAKE_LEAVING(container->timer_fired, false)) {
        if (container->phase == FINISHING)
            submit(container, finish, on_finished);
        else
            submit(container, inspect, on_inspected);
    } else if (container->phase != SUPERVISED) {
        return;
    } else if (TAKE_LEAVING(container->wants_resize, false)) {
        container->job.target = container->target;
        submit(container, resize, on_resized);
    } else if (TAKE_LEAVING(container->wants_withdrawal, false)) {
        submit(container, withdraw_target, on_withdrawn);
    }
}

static struct container *find(const struct runner *runner, struct container_id id)
{
    struct container *container;
    HASH_FIND(hh, runner->containers, &id, sizeof(id), container);
    return container;
}

void runner_start(struct runner *runner, const struct launch *launch)
{
    struct container *container = NEW(struct container);
    container->id = launch->id;
    container->runner = runner;
    container->awaits_reader = launch->awaits_reader;
    container->supervisor = NO_SUPERVISOR;
    container->timer = evtimer_new(runner->loop, on_timer, container);
    instance_init(&container->job.instance, runner->host, launch);
    HASH_ADD(hh, runner->containers, id, sizeof(container->id), container);
    applications_add_container(runner->applications, launch->id);
    submit(container, start, on_spawned);
}

void runner_resize(struct runner *runner, struct container_id id, struct resources target)
{
    struct container *container = find(runner, id);
    if (!container)
        return;
    container->target = target;
    container->wants_resize = true;
    container->wants_withdrawal = false; /* the try replaces any pending target */
    advance(container);
}

void runner_withdraw_target(struct runner *runner, struct container_id id)
{
    struct container *container = find(runner, id);
    if (!container)
        return;
    container->wants_withdrawal = true;
    advance(container);
}

/* Orders pass the jobs by, so a slow reclaim cannot hold up a stop. */
static void give_order(const struct runner *runner, struct container_id id, uint8_t order)
{
    struct container *container = find(runner, id);
    if (container && container->phase == SPAWNING)
        VECTOR_PUSH(&container->early_orders, order);
    else if (container && container->phase == SUPERVISED)
        supervisor_order(&container->supervisor, order);
}

void runner_stop(struct runner *runner, struct container_id id)
{
    give_order(runner, id, ORDER_STOP);
}

void runner_signal(struct runner *runner, struct container_id id, enum container_signal signal)
{
    switch (signal) {
    case SIGNAL_THREAD_DUMP:
        give_order(runner, id, SIGQUIT);
        break;
    case SIGNAL_TERMINATE:
        give_order(runner, id, SIGTERM);
        break;
    case SIGNAL_KILL:
        give_order(runner, id, SIGKILL);
        break;
    }
}

int64_t runner_memory_used_mb(const struct runner *runner, struct container_id id)
{
    const struct container *container = find(runner, id);
    return container ? container->used_mb : 0;
}

void runner_finish_application(struct runner *runner, struct app_id app)
{
    applications_finish(runner->applications, app);
}

int runner_read_output(struct runner *runner, struct container_id id,
                       const int64_t offsets[OUTPUT_STREAMS], int64_t wait_ms, output_done done,
                       void *context, struct error *err)
{
    const struct container *container = find(runner, id);
    enum writer writer = !container                 ? WRITER_ENDED
                         : container->awaits_reader ? WRITER_AWAITS_READER
                                                    : WRITER_RUNS_FREE;
    return outputs_read(runner->outputs, id, writer, offsets, wait_ms, done, context, err);
}

const char *runner_enforcement(const struct runner *runner)
{
    return enforcer_name(runner->host->enforcer);
}

struct runner *runner_new(struct event_base *loop, struct workers *workers,
                          const struct runner_settings *settings,
                          const struct runner_events *events, void *context, struct error *err)
{
    /* A supervisor may exit just before an order, and must stay to be reaped. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    struct host *host = host_open(settings, err);
    if (!host)
        return NULL;
    struct runner *runner = NEW(struct runner);
    *runner = (struct runner){
        .loop = loop,
        .workers = workers,
        .events = events,
        .context = context,
        .host = host,
        .applications = applications_new(loop, workers, host),
        .outputs = outputs_new(loop, workers, host),
    };
    return runner;
}

void runner_free(struct runner *runner)
{
    if (!runner)
        return;
    outputs_free(runner->outputs);
    applications_free(runner->applications);
    host_close(runner->host);
    free(runner);
}
