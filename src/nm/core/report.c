#include "nm/core/report.h"

static bool is_unreported(const struct nm_container *container)
{
    return container->revision != container->confirmed_revision;
}

void report_change(struct nm *nm, struct nm_container *container)
{
    if (!is_unreported(container))
        TAILQ_INSERT_TAIL(&nm->unreported, container, report_link);
    container->revision++;
}

void report_size(struct nm *nm, struct nm_container *container, enum size_news news)
{
    container->size_news = news;
    report_change(nm, container);
}

void nm_reports_sent(struct nm *nm)
{
    struct nm_container *container;
    TAILQ_FOREACH(container, &nm->unreported, report_link)
        container->sent_revision = container->revision;
}

void nm_confirm(struct nm *nm, struct container_id id, int64_t tokens_expire_by_ms)
{
    struct nm_container *container = nm_find(nm, id);
    if (!container || !is_unreported(container) || container->sent_revision != container->revision)
        return;
    TAILQ_REMOVE(&nm->unreported, container, report_link);
    container->confirmed_revision = container->revision;
    container->size_news = SIZE_UNCHANGED;
    if (container->phase == PHASE_ENDED) {
        container->forget_ms = tokens_expire_by_ms;
        TAILQ_INSERT_TAIL(&nm->graveyard, container, grave_link);
    }
}
