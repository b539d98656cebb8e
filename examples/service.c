/* The master of a long-running service, whose workers grow and shrink with its load.
 *
 *   example-service [CYCLES]
 *
 * The load is made up: it rises and falls CYCLES times, or until Ctrl-C. */
#include <elastane.h>
#include <err.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WORKERS = 2,
    IDLE_MB = 256,
    REQUESTS_PER_MB = 4,
    QUIET_MS = 500, /* the load moves on when nothing has happened for this long */
};

static const int requests_per_second[] = {1024, 2048, 1024, 0};

static struct elastane_master *master;
static struct elastane_id workers[WORKERS];
static int worker_count;
static volatile sig_atomic_t interrupted;

static void interrupt(int signal_number)
{
    interrupted = signal_number;
}

/* Finishing first frees the workers now, not when rmd tires of our silence. */
static _Noreturn void fail(const char *reason)
{
    warnx("%s", reason);
    if (master)
        elastane_master_finish(master, false, reason);
    exit(EXIT_FAILURE);
}

static int check(int result)
{
    if (result < 0)
        fail(elastane_error());
    return result;
}

static void start_worker(const struct elastane_event *grant)
{
    char self[PATH_MAX], program[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        fail("cannot find this program's directory");
    snprintf(program, sizeof(program), "%s/example-worker", dirname(self));

    const struct elastane_command command = {.argv = (const char *[]){program, NULL}};
    check(elastane_master_start(master, grant->container.text, &command));
    workers[worker_count++] = grant->container;
}

/* Another queue needs its room back, and a worker that shrinks is not killed. */
static void give_back(const struct elastane_event *warning)
{
    struct elastane_size size = {.memory_mb =
                                     warning->size.memory_mb - warning->give_back.memory_mb};
    printf("  %s: asked to give back %" PRId64 " MB\n", warning->container.text,
           warning->give_back.memory_mb);
    if (size.memory_mb > 0)
        check(elastane_master_resize(master, warning->container.text, size));
}

/* Handles events until each worker has had one, and then until things are quiet. */
static void serve(void)
{
    struct elastane_event event;
    for (int awaited = WORKERS; !interrupted; awaited--) {
        while (!check(elastane_master_poll(master, QUIET_MS, &event)))
            if (awaited <= 0 || interrupted)
                return;

        switch (event.type) {
        case ELASTANE_EVENT_GRANTED:
            start_worker(&event);
            printf("  %s: started with %" PRId64 " MB\n", event.container.text,
                   event.size.memory_mb);
            break;
        case ELASTANE_EVENT_RESIZED:
            printf("  %s: %" PRId64 " MB -> %" PRId64 " MB\n", event.container.text,
                   event.previous.memory_mb, event.size.memory_mb);
            break;
        case ELASTANE_EVENT_RESIZE_REFUSED:
            printf("  %s: not resized: %s\n", event.container.text, event.reason);
            break;
        case ELASTANE_EVENT_PREEMPTION:
            give_back(&event);
            awaited++; /* it answers nothing that was asked */
            break;
        case ELASTANE_EVENT_ENDED:
            warnx("%s ended with status %d: %s", event.container.text, event.exit_status,
                  event.reason);
            fail("a worker has ended");
        }
    }
}

static void follow_load(int load)
{
    printf("%d requests a second\n", load);
    struct elastane_size size = {.memory_mb = IDLE_MB + load / WORKERS / REQUESTS_PER_MB};
    for (int i = 0; i < worker_count; i++)
        check(elastane_master_resize(master, workers[i].text, size));
    serve();
}

int main(int argc, char **argv)
{
    char *end = "";
    long cycles = argc > 1 ? strtol(argv[1], &end, 10) : LONG_MAX;
    if (argc > 2 || *end || cycles < 1)
        fail("usage: example-service [CYCLES]");
    setlinebuf(stdout);
    signal(SIGINT, interrupt);
    signal(SIGTERM, interrupt);
    signal(SIGPIPE, interrupt);

    const struct elastane_submission submission = {.kind = ELASTANE_UNMANAGED_MASTER,
                                                   .name = "example-service"};
    struct elastane_id application;
    struct elastane *cluster = elastane_connect(NULL);
    if (cluster && elastane_submit(cluster, &submission, &application) == 0)
        master = elastane_master_register(cluster, application.text);
    if (!master)
        fail(elastane_error());

    puts(application.text);
    check(elastane_master_ask(master, 0, (struct elastane_size){IDLE_MB, 1}, WORKERS));
    serve();
    for (long cycle = 0; cycle < cycles && !interrupted; cycle++)
        for (size_t i = 0; i < sizeof(requests_per_second) / sizeof(int) && !interrupted; i++)
            follow_load(requests_per_second[i]);

    check(elastane_master_finish(master, true, NULL));
    elastane_master_close(master);
    elastane_disconnect(cluster);
    return EXIT_SUCCESS;
}
