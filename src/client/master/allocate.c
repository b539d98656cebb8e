/* A master's exchanges with rmd: asks, releases, and the poll for news. */
#include "client/master/master.h"
#include "common/loop/clock.h"

enum {
    LONG_POLL_MS = 5000,
    /* rmd cannot be left holding a call while a node may answer, so then it is asked this often. */
    BUSY_POLL_MS = 50,
};

static struct node *find_node(const struct elastane_master *master, const struct address *address)
{
    struct node *node;
    HASH_FIND(hh, master->nodes, address, sizeof(*address), node);
    return node;
}

/* A node's token comes with the first container there, and serves for the whole attempt. */
static void add_node(struct elastane_master *master, const Pb__NMToken *token)
{
    struct address address;
    if (address_from_pb(token->node_id, &address, &(struct error){0}) < 0 ||
        find_node(master, &address))
        return;
    struct node *node = NEW(struct node);
    node->address = address;
    node->channel = cluster_open_node(master->cluster, &address, token->token);
    HASH_ADD(hh, master->nodes, address, sizeof(address), node);
}

static int add_container(struct elastane_master *master, const Pb__Container *grant,
                         struct arena *arena, struct error *err)
{
    struct container_id id = container_id_from_pb(grant->id);
    struct address address;
    if (address_from_pb(grant->node_id, &address, err) < 0)
        return -1;
    struct node *node = find_node(master, &address);
    if (!node || !grant->container_token)
        return error_set(err, EPROTO, "rmd granted %s without a token", container_label(id).text);

    struct container *container = NEW(struct container);
    *container = (struct container){.id = id,
                                    .tag = grant->allocation_request_id,
                                    .node = node,
                                    .size = master_read_size(master, grant->resource),
                                    .size_version = grant->version,
                                    .version = grant->version};
    replace_bytes(&container->token, message_pack(arena, &grant->container_token->base));
    HASH_ADD(hh, master->containers, id, sizeof(id), container);
    master_post(master, ELASTANE_EVENT_GRANTED, container, "");
    return 0;
}

static void end_container(struct elastane_master *master, const Pb__ContainerStatus *status)
{
    struct container *container = master_find(master, container_id_from_pb(status->container_id));
    if (!container)
        return;
    master_post(master, ELASTANE_EVENT_ENDED, container, public_text(status->diagnostics))
        ->exit_status = status->exit_status;
    master_forget(master, container);
}

/* Every reply repeats a warning, which is an event only if it is new or its amount has changed. */
static void take_warnings(struct elastane_master *master, const Pb__PreemptionContract *contract)
{
    for (size_t i = 0; i < MIN(contract->n_container, contract->n_resource); i++) {
        struct container *container =
            master_find(master, container_id_from_pb(contract->container[i]->id));
        const Pb__ResourceRequest *request = contract->resource[i]->resource;
        if (!container || !request)
            continue;
        struct resources owed = master_read_size(master, request->capability);
        if (container->warned_in != master->replies - 1 || !resources_equal(owed, container->owed))
            master_post(master, ELASTANE_EVENT_PREEMPTION, container, "")->give_back =
                public_size(request->capability);
        container->owed = owed;
        container->warned_in = master->replies;
    }
}

/* Makes one call, and turns the news in its reply into events. */
static int exchange(struct elastane_master *master, Pb__AllocateRequest *request, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    PB_SET(request, response_id, master->response_id);
    const Pb__AllocateResponse *news = channel_call(
        master->scheduler, REQUEST("allocate", request, allocate_response, request->wait_ms),
        &arena, err);
    master->allocated_ms = clock_now().steady_ms;
    master->missed_reply = !news && (master->missed_reply || err->code == ERR_UNREACHABLE);
    if (!news)
        return -1;

    master->response_id = news->response_id;
    master->replies++;
    for (size_t i = 0; i < news->n_nm_tokens; i++)
        add_node(master, news->nm_tokens[i]);
    for (size_t i = 0; i < news->n_allocated_containers; i++)
        if (add_container(master, news->allocated_containers[i], &arena, err) < 0)
            return -1;
    /* Errors first: an update beside one is an earlier change, and not the answer to ours. */
    for (size_t i = 0; i < news->n_update_errors; i++)
        resize_on_error(master, news->update_errors[i]);
    for (size_t i = 0; i < news->n_updated_containers; i++)
        resize_on_update(master, news->updated_containers[i]);
    for (size_t i = 0; i < news->n_completed_container_statuses; i++)
        end_container(master, news->completed_container_statuses[i]);
    if (news->preempt && news->preempt->contract)
        take_warnings(master, news->preempt->contract);
    return 0;
}

static int allocate(struct elastane_master *master, Pb__AllocateRequest *request, struct error *err)
{
    /* rmd may take the next call for a repeat and ignore what it says, so that one says nothing. */
    if (master->missed_reply) {
        if (exchange(master, &(Pb__AllocateRequest)PB__ALLOCATE_REQUEST__INIT, err) < 0)
            return -1;
        request->wait_ms = 0;
    }
    return exchange(master, request, err);
}

int elastane_master_ask(struct elastane_master *master, int64_t tag, struct elastane_size size,
                        int count)
{
    struct error *err = thread_error();
    AUTO_ARENA struct arena arena = {0};
    Pb__Resource *capability = size_from_public(&arena, size, err);
    if (!capability)
        return -1;
    if (count < 0)
        return error_set(err, EINVAL, "%d is not a number of containers", count);

    Pb__ResourceRequest *ask = PB_NEW(&arena, resource_request);
    ask->priority = priority_to_pb(&arena, 0);
    ask->resource_name = "*";
    ask->capability = capability;
    PB_SET(ask, num_containers, count);
    PB_SET(ask, allocation_request_id, tag);
    Pb__AllocateRequest *request = PB_NEW(&arena, allocate_request);
    PB_APPEND(&arena, request, ask, ask);
    return allocate(master, request, err);
}

int elastane_master_release(struct elastane_master *master, const char *container)
{
    struct error *err = thread_error();
    const struct container *released = master_find_named(master, container, err);
    if (!released)
        return -1;
    AUTO_ARENA struct arena arena = {0};
    Pb__AllocateRequest *request = PB_NEW(&arena, allocate_request);
    PB_APPEND(&arena, request, release, container_id_to_pb(&arena, released->id));
    return allocate(master, request, err);
}

/* Moves the resizes on, and waits once for news: from the nodes if they owe any, else from rmd. */
static int advance(struct elastane_master *master, int64_t deadline_ms, struct error *err)
{
    AUTO_ARENA struct arena arena = {0};
    Pb__AllocateRequest *request = PB_NEW(&arena, allocate_request);
    resize_dispatch(master, request, &arena);

    int64_t now_ms = clock_now().steady_ms, rmd_due_ms = master->allocated_ms + BUSY_POLL_MS;
    if (LIST_EMPTY(&master->node_changes)) {
        PB_SET(request, wait_ms, MIN(bounded_wait(deadline_ms - now_ms), LONG_POLL_MS));
    } else if (!request->n_update_requests && now_ms < rmd_due_ms) {
        timer_set_deadline(master->wake_timer, MIN(deadline_ms, rmd_due_ms));
        event_base_loop(master->cluster->loop, EVLOOP_ONCE);
        timer_set_deadline(master->wake_timer, NEVER);
        return 0;
    }

    if (allocate(master, request, err) == 0)
        return 0;
    for (size_t i = 0; i < request->n_update_requests; i++)
        resize_again(master, request->update_requests[i]);
    return -1;
}

int elastane_master_poll(struct elastane_master *master, int64_t wait_ms,
                         struct elastane_event *ret)
{
    free(TAKE(master->delivered));
    int64_t deadline_ms = clock_now().steady_ms + bounded_wait(wait_ms);
    while (STAILQ_EMPTY(&master->events)) {
        int result = advance(master, deadline_ms, thread_error());
        if (STAILQ_EMPTY(&master->events) && (result < 0 || clock_now().steady_ms >= deadline_ms))
            return result;
    }
    master->delivered = STAILQ_FIRST(&master->events);
    STAILQ_REMOVE_HEAD(&master->events, link);
    *ret = master->delivered->event;
    return 1;
}
