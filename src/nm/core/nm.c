#include "nm/core/nm.h"

#include "common/base/units.h"
#include "nm/core/change.h"
#include "nm/core/lifecycle.h"

struct nm_app {
    struct app_id id;
    UT_hash_handle hh;
};

struct nm *nm_new(const char *name, int64_t shrink_timeout_ms, struct instant now)
{
    struct nm *nm = NEW(struct nm);
    nm->name = xstrdup(name);
    nm->shrink_timeout_ms = shrink_timeout_ms;
    nm->now = now;
    TAILQ_INIT(&nm->live);
    TAILQ_INIT(&nm->unreported);
    TAILQ_INIT(&nm->graveyard);
    TAILQ_INIT(&nm->waiting_shrinks);
    return nm;
}

void nm_free(struct nm *nm)
{
    if (!nm)
        return;
    nm_join(nm, (struct membership){0});
    for (struct nm_effect effect; nm_take_effect(nm, &effect);)
        free(effect.reason);
    VECTOR_CLEAR(&nm->effects);
    free(nm->name);
    free(nm);
}

static void forget(struct nm *nm, struct nm_container *container)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds it
    HASH_DEL(nm->containers, container);
    free(container->refusal);
    free(container->diagnostics);
    free(container);
}

void nm_advance(struct nm *nm, struct instant now)
{
    nm->now = now;
    changes_retry(nm);
    for (struct nm_container *oldest;
         (oldest = TAILQ_FIRST(&nm->graveyard)) && oldest->forget_ms < now.wall_ms;) {
        TAILQ_REMOVE(&nm->graveyard, oldest, grave_link);
        forget(nm, oldest);
    }
}

int64_t nm_next_deadline(const struct nm *nm)
{
    return changes_next_retry(nm);
}

void nm_emit(struct nm *nm, struct nm_effect effect)
{
    VECTOR_PUSH(&nm->effects, effect);
}

bool nm_take_effect(struct nm *nm, struct nm_effect *ret)
{
    if (nm->effects_taken == nm->effects.count) {
        nm->effects_taken = nm->effects.count = 0;
        return false;
    }
    *ret = nm->effects.items[nm->effects_taken++];
    return true;
}

struct nm_container *nm_find(const struct nm *nm, struct container_id id)
{
    struct nm_container *container;
    HASH_FIND(hh, nm->containers, &id, sizeof(id), container);
    return container;
}

struct nm_container *nm_find_or_add(struct nm *nm, struct container_id id)
{
    struct nm_container *container = nm_find(nm, id);
    if (!container) {
        container = NEW(struct nm_container);
        container->id = id;
        container->version = -1;
        container->exit_status = EXIT_STATUS_UNFINISHED;
        HASH_ADD(hh, nm->containers, id, sizeof(id), container);
    }
    return container;
}

void nm_leave(struct nm *nm, const char *reason)
{
    nm->membership.registration = 0;
    struct nm_container *container;
    TAILQ_FOREACH(container, &nm->live, live_link)
        nm_stop(nm, container->id, EXIT_STATUS_ABORTED, reason);
}

void nm_join(struct nm *nm, struct membership membership)
{
    nm->membership = membership;
    TAILQ_INIT(&nm->unreported);
    TAILQ_INIT(&nm->graveyard);
    while (nm->containers)
        forget(nm, nm->containers);
    while (nm->apps)
        nm_finish_application(nm, nm->apps->id);
}

int nm_check_grant(const struct nm *nm, const struct grant *grant, struct error *err)
{
    if (!text_equal(grant->node, nm->name))
        error_set(err, ERR_REFUSED, "it is for the node %s, and this is %s", grant->node, nm->name);
    else if (grant->rm_identifier != nm->membership.rm_identifier)
        error_set(err, ERR_REFUSED, "it is from another rmd, or from before rmd restarted");
    else if (grant->registration != nm->membership.registration)
        error_set(err, ERR_REFUSED, "it is from before this node last registered");
    else if (grant->expiry_ms < nm->now.wall_ms)
        error_set(err, ERR_REFUSED, "it expired %s ago by this node's clock",
                  duration_label(nm->now.wall_ms - grant->expiry_ms).text);
    else
        return 0;
    return error_wrap(err, "the token for %s is refused", container_label(grant->container).text);
}

static struct nm_app *find_application(const struct nm *nm, struct app_id id)
{
    struct nm_app *app;
    HASH_FIND(hh, nm->apps, &id, sizeof(id), app);
    return app;
}

void nm_note_application(struct nm *nm, struct app_id id)
{
    if (find_application(nm, id))
        return;
    struct nm_app *app = NEW(struct nm_app);
    app->id = id;
    HASH_ADD(hh, nm->apps, id, sizeof(id), app);
}

void nm_finish_application(struct nm *nm, struct app_id id)
{
    struct nm_app *app = find_application(nm, id);
    if (!app)
        return;
    HASH_DEL(nm->apps, app);
    free(app);
    nm_emit(nm, (struct nm_effect){.kind = NM_FINISH_APP, .id.attempt.app = id});
}
