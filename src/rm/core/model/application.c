#include "rm/core/model/application.h"

#include "common/base/units.h"
#include "rm/core/model/node.h"
#include "rm/core/sched/admission.h"
#include "rm/core/sched/scheduler.h"

struct application *application_find(const struct rm *rm, struct app_id id)
{
    struct application *app;
    HASH_FIND(hh, rm->apps, &id, sizeof(id), app);
    return app;
}

struct app_id application_new_id(struct rm *rm)
{
    return (struct app_id){rm->identifier, ++rm->last_app_number};
}

void application_changed(struct rm *rm, struct application *app)
{
    app->revision++;
    rm_emit(rm, (struct rm_effect){.kind = EFFECT_APP_CHANGED, .app = app->id});
}

static int check_submission(const struct rm *rm, const struct submission *submission,
                            struct resources *master_size, struct error *err)
{
    /* An id that was ever another's would open that user's logs. */
    struct app_id id = submission->id;
    if (id.cluster_time != rm->identifier || id.number > rm->last_app_number ||
        id.number <= rm->last_forgotten_app_number)
        return error_set(err, ERR_REFUSED, "%s is not a fresh id from this rmd; ask for a new one",
                         app_label(id).text);

    return submission->kind == APP_UNMANAGED ? 0 : scheduler_normalize(rm, master_size, err);
}

static struct application *add_application(struct rm *rm, const struct submission *submission)
{
    struct application *app = NEW(struct application);
    app->id = submission->id;
    app->kind = submission->kind;
    app->user = arena_strdup(&app->texts, submission->owner.user);
    app->name = arena_strdup(&app->texts, submission->name);
    app->type = arena_strdup(&app->texts, submission->type);
    for (size_t i = 0; i < submission->tags.count; i++)
        ARENA_APPEND(&app->texts, app->tags.items, app->tags.count,
                     arena_strdup(&app->texts, submission->tags.items[i]));
    app->priority = submission->priority;
    app->submitted_ms = rm->now.wall_ms;
    replace_bytes(&app->master.launch, submission->launch);
    app->group = (struct group){.kind = GROUP_APPLICATION, .limit = UNLIMITED_RESOURCES};
    TAILQ_INIT(&app->containers);
    TAILQ_INIT(&app->mailbox.warnings);
    TAILQ_INIT(&app->mailbox.containers);
    HASH_ADD(hh, rm->apps, id, sizeof(app->id), app);
    return app;
}

static void ask_for_master(struct rm *rm, struct application *app,
                           const struct submission *submission, struct resources size)
{
    size_t count = 1 + submission->master_place_count;
    AUTO_FREE struct ask_change *changes = xcalloc(count, sizeof(*changes));
    changes[0] = (struct ask_change){{0, -1}, size, 1};
    for (size_t i = 1; i < count; i++) {
        changes[i] = changes[0];
        changes[i].place = submission->master_places[i - 1].place;
        changes[i].is_strict = submission->master_places[i - 1].is_strict;
    }
    asks_change(rm, app, changes, count);
}

struct application *application_submit(struct rm *rm, const struct submission *submission,
                                       struct error *err)
{
    struct application *app = application_find(rm, submission->id);
    if (app && text_equal(app->user, submission->owner.user))
        return app;
    if (app) {
        error_set(err, ERR_DENIED, "%s is another user's", app_label(app->id).text);
        return NULL;
    }

    struct resources master_size = submission->master_size;
    if (check_submission(rm, submission, &master_size, err) < 0)
        return NULL;
    struct queue *queue = admission_choose(rm, &submission->owner, submission->queue, err);
    if (!queue)
        return NULL;

    app = add_application(rm, submission);
    app->master_size = app->kind == APP_MANAGED ? master_size : NO_RESOURCES;
    admission_join(rm, app, queue);
    if (app->kind == APP_UNMANAGED)
        timeout_start(&rm->silent_masters, &app->silence, rm->now);
    else
        ask_for_master(rm, app, submission, master_size);
    return app;
}

/* Once it has ended and holds nothing, nodes may delete its files and it joins the history. */
static void retire_if_idle(struct rm *rm, struct application *app)
{
    if (!application_has_ended(app) || app->container_count)
        return;
    admission_leave(rm, app);
    timeout_stop(&rm->silent_masters, &app->silence);
    replace_bytes(&app->master.launch, (struct bytes){0});
    replace_bytes(&app->session.last_reply, (struct bytes){0});

    struct visit *visit = app->visits;
    HASH_CLEAR(hh, app->visits);
    while (visit) {
        if (visit->node->state == NODE_RUNNING)
            VECTOR_PUSH(&visit->node->finished_apps, app->id);
        free(TAKE_LEAVING(visit, visit->hh.next));
    }
    TAILQ_INSERT_TAIL(&rm->history, app, history_link);
    rm->history_count++;
}

void application_end(struct rm *rm, struct application *app, enum app_state state,
                     enum app_verdict verdict, const char *diagnostics)
{
    app->state = state;
    app->verdict = verdict;
    app->ended_ms = rm->now.wall_ms;
    replace_text(&app->diagnostics, diagnostics);
    asks_cancel(rm, app);
    admission_end(rm, app);
    mailbox_clear(&app->mailbox);

    /* A master that said goodbye may take its time to exit, until its silence runs out. */
    const struct container *spared = state == APP_FINISHED ? app->master.container : NULL;
    struct container *container;
    TAILQ_FOREACH(container, &app->containers, app_link)
        if (container != spared)
            container_stop(rm, container, EXIT_STATUS_APPLICATION_ENDED,
                           state == APP_KILLED ? "its application was killed"
                                               : "its application has ended");

    rm_emit(rm, (struct rm_effect){.kind = EFFECT_APP_ENDED, .app = app->id});
    application_changed(rm, app);
    retire_if_idle(rm, app);
}

void application_kill(struct rm *rm, struct application *app, const char *diagnostics)
{
    if (!application_has_ended(app))
        application_end(rm, app, APP_KILLED, VERDICT_KILLED, diagnostics);
    else if (app->master.container)
        container_stop(rm, app->master.container, EXIT_STATUS_APPLICATION_ENDED,
                       "its application has ended");
}

void application_expire(struct rm *rm, struct application *app)
{
    AUTO_FREE char *diagnostics =
        xasprintf("its master was silent for %s", duration_label(rm->policy.master_expiry_ms).text);
    if (application_has_ended(app))
        application_kill(rm, app, diagnostics);
    else
        application_end(rm, app, APP_FAILED, VERDICT_FAILED, diagnostics);
}

void application_master_started(struct rm *rm, struct application *app)
{
    replace_bytes(&app->master.launch, (struct bytes){0});
    if (app->kind == APP_MASTERLESS && app->state == APP_ACCEPTED)
        app->state = APP_RUNNING;
    application_changed(rm, app);
}

static void record_visit(struct application *app, struct node *node)
{
    struct visit *visit;
    HASH_FIND_PTR(app->visits, &node, visit);
    if (visit)
        return;
    visit = NEW(struct visit);
    visit->node = node;
    HASH_ADD_PTR(app->visits, node, visit);
}

void application_add_container(struct rm *rm, struct application *app, struct container *container)
{
    TAILQ_INSERT_TAIL(&app->containers, container, app_link);
    app->container_count++;
    record_visit(app, container->node);
    if (app->kind == APP_UNMANAGED || app->master.node) {
        mailbox_post_container(rm, container, NEWS_GRANTED);
        return;
    }

    app->master.node = container->node;
    app->master.container = container;
    node_send_order(rm, container);
    if (app->kind == APP_MANAGED)
        timeout_start(&rm->silent_masters, &app->silence, rm->now);
    application_changed(rm, app);
}

static void end_with_master(struct rm *rm, struct application *app)
{
    const struct master_container *master = &app->master;
    if (app->kind == APP_MASTERLESS && master->exit_status == 0) {
        application_end(rm, app, APP_FINISHED, VERDICT_SUCCEEDED, "");
        return;
    }
    AUTO_FREE char *diagnostics = xasprintf(
        "%s ended with status %d%s%s%s", container_label(application_master_id(app)).text,
        master->exit_status, app->kind == APP_MANAGED ? " before its master unregistered" : "",
        *master->diagnostics ? ": " : "", master->diagnostics);
    application_end(rm, app, APP_FAILED, VERDICT_FAILED, diagnostics);
}

void application_remove_container(struct rm *rm, struct application *app,
                                  struct container *container, int exit_status,
                                  const char *diagnostics)
{
    TAILQ_REMOVE(&app->containers, container, app_link);
    app->container_count--;
    mailbox_retract(container);
    application_changed(rm, app);

    bool is_master = container_is_master(container);
    if (is_master) {
        app->master.container = NULL;
        app->master.exit_status = exit_status;
        replace_text(&app->master.diagnostics, diagnostics);
    }
    if (application_has_ended(app))
        retire_if_idle(rm, app);
    else if (is_master)
        end_with_master(rm, app);
    else
        mailbox_post_completion(
            rm, app, (struct completion){container->id, exit_status, (char *)diagnostics});
}

void applications_forget(struct rm *rm, int64_t keep)
{
    for (; rm->history_count > keep; rm->history_count--) {
        struct application *app = TAILQ_FIRST(&rm->history);
        TAILQ_REMOVE(&rm->history, app, history_link);
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds it
        HASH_DEL(rm->apps, app);
        rm->last_forgotten_app_number = MAX(rm->last_forgotten_app_number, app->id.number);
        arena_clear(&app->texts);
        free(app->queue_path);
        free(app->diagnostics);
        free(app->master.diagnostics);
        free(app->session.host);
        free(app->session.tracking_url);
        free(app);
    }
}
