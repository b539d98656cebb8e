/* An application, from its submission until it drops out of the history. It has one attempt. */
#pragma once

#include "common/base/arena.h"
#include "rm/core/model/mailbox.h"
#include "rm/core/model/queue_plan.h"

enum app_kind {
    APP_MANAGED,    /* rmd starts its master */
    APP_UNMANAGED,  /* its master runs elsewhere */
    APP_MASTERLESS, /* rmd starts one plain command */
};

enum app_state {
    APP_ACCEPTED,
    APP_RUNNING,
    APP_FINISHED,
    APP_FAILED,
    APP_KILLED
};

/* The values are YARN's FinalApplicationStatus. */
enum app_verdict {
    VERDICT_NONE,
    VERDICT_SUCCEEDED,
    VERDICT_FAILED,
    VERDICT_KILLED,
    VERDICT_ENDED
};

struct submission {
    struct app_id id;
    enum app_kind kind;
    struct identity owner;
    const char *name, *type, *queue;
    struct text_list tags;
    int32_t priority;
    struct resources master_size;
    struct ask_change *master_places; /* of these, only `place` and `is_strict` count */
    size_t master_place_count;
    struct bytes launch; /* of the master; opaque to the core */
};

/* The first container of an application that rmd starts. */
struct master_container {
    struct node *node;           /* NULL until it is placed */
    struct container *container; /* NULL again once it has ended */
    struct bytes launch;         /* kept until it has started */
    int exit_status;
    char *diagnostics;
};

/* What its master has said, and been told. */
struct master_session {
    bool registered;
    char *host, *tracking_url;
    int32_t port;
    float progress;
    int32_t response_id;
    struct bytes last_reply; /* opaque to the core */
};

/* A node on which an application has had a container. */
struct visit {
    struct node *node;
    bool master_has_token;
    UT_hash_handle hh;
};

struct application {
    struct app_id id;
    enum app_kind kind;
    struct arena texts; /* holds the next four */
    const char *user, *name, *type;
    struct text_list tags;

    struct queue *queue; /* NULL once it has ended and holds nothing */
    char *queue_path;
    int32_t priority;             /* higher goes first */
    struct resources master_size; /* as it counts against the masters' share */
    bool is_admitted;
    struct fit_entry admission_entry;
    struct group group;

    enum app_state state;
    enum app_verdict verdict;
    char *diagnostics;              /* of its end */
    int64_t submitted_ms, ended_ms; /* on the wall clock */
    int64_t revision;               /* rises with each change */

    struct master_container master;
    struct master_session session;
    struct timeout silence;
    struct mailbox mailbox;

    struct ask *asks;
    struct shunned *blacklist;
    TAILQ_HEAD(container_list, container) containers; /* oldest first */
    int64_t container_count, claim_count, wish_count, last_container_number;
    struct visit *visits;

    TAILQ_ENTRY(application) queue_link, history_link;
    UT_hash_handle hh;
};

static inline struct attempt_id application_attempt(const struct application *app)
{
    return (struct attempt_id){app->id, 1};
}

static inline struct container_id application_master_id(const struct application *app)
{
    return (struct container_id){application_attempt(app), 1};
}

static inline bool container_is_master(const struct container *container)
{
    return container == container->app->master.container;
}

static inline bool application_has_ended(const struct application *app)
{
    return app->state >= APP_FINISHED;
}

struct application *application_find(const struct rm *rm, struct app_id id);
struct app_id application_new_id(struct rm *rm);

/* Copies what it keeps. Submitting again changes nothing. */
struct application *application_submit(struct rm *rm, const struct submission *submission,
                                       struct error *err);

/* Does nothing if it has ended already. */
void application_kill(struct rm *rm, struct application *app, const char *diagnostics);

/* ---- For the rest of the core ---- */

static inline bool application_has_listener(const struct application *app)
{
    return app->kind != APP_MASTERLESS && !application_has_ended(app);
}

/* The charge of its master, unless that is `container` itself or, given a node, is elsewhere. */
static inline struct resources application_master_beside(const struct application *app,
                                                         const struct container *container,
                                                         const struct node *node)
{
    const struct container *master = app->master.container;
    bool counts = master && master != container && (!node || master->node == node);
    return counts ? master->charged : NO_RESOURCES;
}

void application_changed(struct rm *rm, struct application *app);
void application_end(struct rm *rm, struct application *app, enum app_state state,
                     enum app_verdict verdict, const char *diagnostics);
void application_expire(struct rm *rm, struct application *app);
void application_master_started(struct rm *rm, struct application *app);
void application_add_container(struct rm *rm, struct application *app, struct container *container);
void application_remove_container(struct rm *rm, struct application *app,
                                  struct container *container, int exit_status,
                                  const char *diagnostics);
void applications_forget(struct rm *rm, int64_t keep);
