#include <pthread.h>
#include <signal.h>

#include "check.h"
#include "common/loop/clock.h"
#include "common/loop/workers.h"

enum {
    THREADS = 3
};

struct job {
    struct workers *workers;
    pthread_barrier_t *barrier;
    pthread_t worked_on, done_on;
    sigset_t blocked;
    int times_done, repeats;
};

static void work(void *argument)
{
    struct job *job = argument;
    job->worked_on = pthread_self();
    pthread_sigmask(SIG_BLOCK, NULL, &job->blocked);
    if (job->barrier)
        pthread_barrier_wait(job->barrier);
}

static void done(void *argument)
{
    struct job *job = argument;
    job->done_on = pthread_self();
    if (job->times_done++ < job->repeats)
        workers_submit(job->workers, work, done, job);
}

TEST(work_runs_on_a_thread_without_signals_and_done_on_the_loop)
{
    struct event_base *loop = loop_new();
    struct job job = {.workers = workers_new(loop, THREADS)};
    workers_submit(job.workers, work, done, &job);
    while (!job.times_done)
        event_base_loop(loop, EVLOOP_ONCE);
    assert_false(pthread_equal(job.worked_on, pthread_self()));
    assert_true(pthread_equal(job.done_on, pthread_self()));
    assert_true(sigismember(&job.blocked, SIGTERM));
    workers_free(job.workers);
    event_base_free(loop);
}

TEST(jobs_run_side_by_side_on_no_more_threads_than_allowed)
{
    struct event_base *loop = loop_new();
    struct workers *workers = workers_new(loop, THREADS);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    struct job jobs[10 * THREADS] = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        jobs[i].barrier = &barrier;
        workers_submit(workers, work, NULL, &jobs[i]);
    }
    workers_free(workers);

    size_t on_first_thread = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++)
        on_first_thread += pthread_equal(jobs[i].worked_on, jobs[0].worked_on) != 0;
    assert_int_equal(on_first_thread, ARRAY_LENGTH(jobs) / THREADS);
    pthread_barrier_destroy(&barrier);
    event_base_free(loop);
}

TEST(freeing_finishes_jobs_and_those_that_they_submit)
{
    struct event_base *loop = loop_new();
    struct job job = {.workers = workers_new(loop, THREADS), .repeats = 99};
    workers_submit(job.workers, work, done, &job);
    workers_free(job.workers);
    assert_int_equal(job.times_done, 100);
    event_base_free(loop);
}

static void note_time(UNUSED int fd, UNUSED short events, void *fired_ms)
{
    *(int64_t *)fired_ms = clock_now().steady_ms;
}

TEST(a_deadline_replaces_the_last_and_never_fires_early)
{
    struct event_base *loop = loop_new();
    int64_t fired_ms = 0, deadline_ms = clock_now().steady_ms + 20;
    struct event *timer = evtimer_new(loop, note_time, &fired_ms);
    timer_start(timer, -1);
    timer_set_deadline(timer, NEVER);
    event_base_dispatch(loop);
    assert_int_equal(fired_ms, 0);

    timer_start(timer, 0);
    timer_set_deadline(timer, deadline_ms);
    event_base_dispatch(loop);
    assert_true(fired_ms >= deadline_ms);
    event_free(timer);
    event_base_free(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_runs_on_a_thread_without_signals_and_done_on_the_loop),
        cmocka_unit_test(jobs_run_side_by_side_on_no_more_threads_than_allowed),
        cmocka_unit_test(freeing_finishes_jobs_and_those_that_they_submit),
        cmocka_unit_test(a_deadline_replaces_the_last_and_never_fires_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
