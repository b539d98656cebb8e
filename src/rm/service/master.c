/* The protocol of application masters, who are known by their tokens. */
#include "rm/core/model/master.h"

#include "common/base/response_id.h"
#include "common/wire/protocols.h"
#include "common/wire/token.h"
#include "proto/master.pb-c.h"
#include "rm/core/sched/scheduler.h"
#include "rm/service/records.h"
#include "rm/service/services.h"

static int token_password(void *context, struct bytes identifier, struct arena *arena,
                          struct bytes *ret, struct error *err)
{
    const struct rmd *rmd = context;
    struct attempt_id attempt;
    if (master_token_read(arena, identifier, &attempt, err) < 0)
        return -1;
    if (attempt.app.cluster_time != rmd->core->identifier)
        return error_set(err, ERR_INVALID_TOKEN, "the token of %s is from another rmd",
                         attempt_label(attempt).text);
    *ret = key_sign(arena, &rmd->master_key, TOKEN_KIND_MASTER, identifier);
    return 0;
}

static struct attempt_id calling_attempt(const struct rpc_call *call)
{
    /* It was read once already, to open the connection. */
    struct attempt_id attempt = {0};
    master_token_read(call->arena, call->caller->token, &attempt, &(struct error){0});
    return attempt;
}

static int register_application_master(struct rpc_call *call, struct error *err)
{
    struct rmd *rmd = call->context;
    const Pb__RegisterApplicationMasterRequest *request = call->request;
    struct attempt_id attempt = calling_attempt(call);
    if (check_name("the host", request->host, err) < 0 ||
        check_name("the tracking URL", request->tracking_url, err) < 0 ||
        master_register(rmd->core, attempt, request->host, request->rpc_port, request->tracking_url,
                        err) < 0)
        return -1;

    struct arena *arena = call->arena;
    Pb__RegisterApplicationMasterResponse *response =
        PB_NEW(arena, register_application_master_response);
    response->maximum_capability = resources_to_pb(arena, rmd->core->largest_container);
    response->queue = application_find(rmd->core, attempt.app)->queue_path;
    PB_APPEND(arena, response, scheduler_resource_types, PB__SCHEDULER_RESOURCE_TYPES__MEMORY);
    if (rmd->core->policy.calculator == CALCULATOR_DOMINANT)
        PB_APPEND(arena, response, scheduler_resource_types, PB__SCHEDULER_RESOURCE_TYPES__CPU);
    response->resource_types = resource_types_to_pb(arena, &response->n_resource_types);
    return rpc_reply(call, &response->base);
}

static int finish_application_master(struct rpc_call *call, struct error *err)
{
    struct rmd *rmd = call->context;
    const Pb__FinishApplicationMasterRequest *request = call->request;
    enum app_verdict verdict = (enum app_verdict)request->final_application_status;
    if (verdict > VERDICT_ENDED)
        return error_set(err, ERR_REFUSED, "%d is not a final status", (int)verdict);
    if (check_name("the tracking URL", request->tracking_url, err) < 0 ||
        master_finish(rmd->core, calling_attempt(call), verdict,
                      clip_diagnostics(call->arena, request->diagnostics), request->tracking_url,
                      err) < 0)
        return -1;

    Pb__FinishApplicationMasterResponse *response =
        PB_NEW(call->arena, finish_application_master_response);
    PB_SET(response, is_unregistered, true);
    return rpc_reply(call, &response->base);
}

static int read_asks(struct arena *arena, const Pb__AllocateRequest *wire,
                     struct allocate_request *request, struct error *err)
{
    request->asks = ARENA_ARRAY(arena, struct ask_change, wire->n_ask);
    request->ask_count = wire->n_ask;
    for (size_t i = 0; i < wire->n_ask; i++)
        if (ask_from_pb(wire->ask[i], &request->asks[i], err) < 0)
            return -1;
    return 0;
}

static int read_blacklist(const Pb__ResourceBlacklistRequest *wire,
                          struct allocate_request *request, struct error *err)
{
    if (!wire)
        return 0;
    struct text_list additions = {(const char **)wire->blacklist_additions,
                                  wire->n_blacklist_additions};
    for (size_t i = 0; i < additions.count; i++)
        if (check_place(additions.items[i], err) < 0)
            return -1;
    if (text_list_contains(additions, ANYWHERE))
        return error_set(err, ERR_INVALID_RESOURCE_REQUEST, "a blacklist cannot hold " ANYWHERE);
    request->blacklist_additions = additions;
    request->blacklist_removals =
        (struct text_list){(const char **)wire->blacklist_removals, wire->n_blacklist_removals};
    return 0;
}

static struct resize_request read_resize(const struct rm *core,
                                         const Pb__UpdateContainerRequest *update)
{
    struct resize_request resize = {
        .container = container_id_from_pb(update->container_id),
        .version = update->container_version,
        .kind = (enum resize_kind)update->update_type,
        .either_way = update->either_way,
    };
    const struct container *container = container_find(core, resize.container);
    /* A size that cannot be read is out of range, which fails this change and not the call. */
    if (size_from_pb(update->capability, &resize.target, &(struct error){0}) < 0)
        resize.target = (struct resources){-1, -1};
    else if (container)
        resize.target = target_from_pb(update->capability, resource_names, container->size);
    return resize;
}

static int read_allocate(struct arena *arena, const struct rm *core,
                         const Pb__AllocateRequest *wire, struct allocate_request *ret,
                         struct error *err)
{
    if (wire->n_scheduling_requests)
        return error_set(err, ERR_INVALID_RESOURCE_REQUEST,
                         "Elastane does not serve scheduling requests with placement constraints");
    *ret = (struct allocate_request){
        .response_id = wire->response_id,
        .progress = wire->progress,
        .tracking_url = wire->tracking_url,
        .releases = ARENA_ARRAY(arena, struct container_id, wire->n_release),
        .release_count = wire->n_release,
        .resizes = ARENA_ARRAY(arena, struct resize_request, wire->n_update_requests),
        .resize_count = wire->n_update_requests,
    };
    for (size_t i = 0; i < wire->n_release; i++)
        ret->releases[i] = container_id_from_pb(wire->release[i]);
    for (size_t i = 0; i < wire->n_update_requests; i++)
        ret->resizes[i] = read_resize(core, wire->update_requests[i]);
    if (check_name("the tracking URL", wire->tracking_url, err) < 0 ||
        read_blacklist(wire->blacklist_request, ret, err) < 0)
        return -1;
    return read_asks(arena, wire, ret, err);
}

/* Stock masters see only the reason and compare stock's whole, so only ours carry the detail. */
static char *reason_text(struct arena *arena, const struct update_error *error)
{
    static const struct {
        char *name;
        bool is_stock;
    } reasons[] = {
        [REFUSAL_UNKNOWN_CONTAINER] = {"INVALID_CONTAINER_ID", true},
        [REFUSAL_WRONG_VERSION] = {"INCORRECT_CONTAINER_VERSION_ERROR", true},
        [REFUSAL_OUTSTANDING] = {"UPDATE_OUTSTANDING_ERROR", true},
        [REFUSAL_OUT_OF_RANGE] = {"RESOURCE_OUTSIDE_ALLOWED_RANGE", true},
        [REFUSAL_WRONG_DIRECTION] = {"WRONG_DIRECTION", false},
        [REFUSAL_UNSUPPORTED] = {"UNSUPPORTED_UPDATE", false},
        [REFUSAL_DISABLED] = {"RESIZE_DISABLED", false},
        [REFUSAL_NO_ROOM] = {"NO_ROOM", false},
        [REFUSAL_SUPERSEDED] = {"SUPERSEDED", false},
        [REFUSAL_BY_NODE] = {"REFUSED_BY_NODE", false},
    };
    char *name = reasons[error->refusal].name;
    return reasons[error->refusal].is_stock ? name
                                            : arena_printf(arena, "%s: %s", name, error->detail);
}

static Pb__UpdateContainerError *update_error_to_pb(struct arena *arena,
                                                    const struct update_error *error)
{
    Pb__UpdateContainerRequest *update = PB_NEW(arena, update_container_request);
    update->container_id = container_id_to_pb(arena, error->request.container);
    update->container_version = error->request.version;
    update->update_type = (Pb__ContainerUpdateType)error->request.kind;
    update->capability = resources_to_pb(arena, error->request.target);

    Pb__UpdateContainerError *record = PB_NEW(arena, update_container_error);
    record->update_request = update;
    record->reason = reason_text(arena, error);
    record->detail = error->detail;
    PB_SET(record, current_container_version, error->current_version);
    return record;
}

static void add_container(struct rpc_call *call, Pb__AllocateResponse *response,
                          const struct container *container)
{
    struct arena *arena = call->arena;
    Pb__Container *record = container_record(arena, call->context, container);
    if (master_introduce_node(container->app, container->node)) {
        Pb__NMToken *token = PB_NEW(arena, nmtoken);
        token->node_id = record->node_id;
        token->token = nm_token(arena, call->context, container->app, container->node);
        PB_APPEND(arena, response, nm_tokens, token);
    }
    if (container->news == NEWS_GRANTED) {
        PB_APPEND(arena, response, allocated_containers, record);
        return;
    }

    Pb__UpdatedContainer *update = PB_NEW(arena, updated_container);
    update->container = record;
    update->update_type = container->news == NEWS_INCREASED
                              ? PB__CONTAINER_UPDATE_TYPE__INCREASE_RESOURCE
                              : PB__CONTAINER_UPDATE_TYPE__DECREASE_RESOURCE;
    PB_SET(update, enforced, container->enforced_version >= container->version);
    PB_APPEND(arena, response, updated_containers, update);
}

static Pb__PreemptionResourceRequest *owed_to_pb(struct arena *arena,
                                                 const struct container *container)
{
    Pb__ResourceRequest *request = PB_NEW(arena, resource_request);
    request->priority = priority_to_pb(arena, (int32_t)container->ask.priority);
    request->resource_name = container->node->address.host;
    request->capability = resources_to_pb(arena, container->owed);
    PB_SET(request, num_containers, 1);
    PB_SET(request, allocation_request_id, container->ask.request_id);

    Pb__PreemptionResourceRequest *owed = PB_NEW(arena, preemption_resource_request);
    owed->resource = request;
    return owed;
}

/* The contract is negotiable: a master may shrink, or release other containers on that host. */
static Pb__PreemptionMessage *preemption_message(struct arena *arena, const struct mailbox *mailbox)
{
    if (TAILQ_EMPTY(&mailbox->warnings))
        return NULL;
    Pb__PreemptionMessage *message = PB_NEW(arena, preemption_message);
    message->contract = PB_NEW(arena, preemption_contract);
    const struct container *container;
    TAILQ_FOREACH(container, &mailbox->warnings, warning_link) {
        Pb__PreemptionContainer *victim = PB_NEW(arena, preemption_container);
        victim->id = container_id_to_pb(arena, container->id);
        PB_APPEND(arena, message->contract, container, victim);
        PB_APPEND(arena, message->contract, resource, owed_to_pb(arena, container));
    }
    return message;
}

static struct bytes pack_news(struct rpc_call *call, const struct application *app)
{
    const struct rm *core = ((const struct rmd *)call->context)->core;
    struct arena *arena = call->arena;
    Pb__AllocateResponse *response = PB_NEW(arena, allocate_response);
    PB_SET(response, response_id, next_response_id(app->session.response_id));
    PB_SET(response, num_cluster_nodes, core->node_counts[NODE_RUNNING]);
    response->limit = resources_to_pb(arena, scheduler_headroom(core, app));
    response->application_priority = priority_to_pb(arena, app->priority);
    response->preempt = preemption_message(arena, &app->mailbox);

    const struct container *container;
    TAILQ_FOREACH(container, &app->mailbox.containers, news_link)
        add_container(call, response, container);
    VECTOR_FOREACH(error, &app->mailbox.update_errors)
        PB_APPEND(arena, response, update_errors, update_error_to_pb(arena, error));
    VECTOR_FOREACH(ended, &app->mailbox.completions)
        PB_APPEND(arena, response, completed_container_statuses,
                  container_status_to_pb(arena, ended->container, PB__CONTAINER_STATE__C_COMPLETE,
                                         ended->exit_status, ended->diagnostics));
    return message_pack(arena, &response->base);
}

static bool answer_allocate(struct rpc_call *call, void *attempt, bool must_answer)
{
    struct rmd *rmd = call->context;
    struct error err;
    struct application *app = master_find(rmd->core, *(struct attempt_id *)attempt, &err);
    if (!app) {
        rpc_fail(call, &err);
        return true;
    }
    if (mailbox_is_empty(&app->mailbox) && !must_answer)
        return false;
    master_answered(rmd->core, app, pack_news(call, app));
    rpc_reply_packed(call, app->session.last_reply);
    return true;
}

static int allocate(struct rpc_call *call, struct error *err)
{
    struct rmd *rmd = call->context;
    const Pb__AllocateRequest *wire = call->request;
    struct attempt_id attempt = calling_attempt(call);

    /* If an earlier call still waits, this one may be its retry, and must get the same answer. */
    waitlist_flush(rmd->allocates, attempt.app.number);

    struct allocate_request request;
    if (read_allocate(call->arena, rmd->core, wire, &request, err) < 0)
        return -1;
    enum allocate_result result = master_allocate(rmd->core, attempt, &request, err);
    if (result == ALLOCATE_FAILED)
        return -1;
    if (result == ALLOCATE_REPEATED)
        return rpc_reply_packed(call, application_find(rmd->core, attempt.app)->session.last_reply);

    rm_schedule(rmd->core);
    int64_t wait_ms = MIN(wire->wait_ms, rmd->core->policy.master_expiry_ms / 4);
    return waitlist_add(rmd->allocates, attempt.app.number, call, wait_ms, answer_allocate,
                        arena_copy(call->arena, &attempt, sizeof(attempt)));
}

static const struct rpc_method methods[] = {
    {"allocate", &pb__allocate_request__descriptor, allocate},
    {"registerApplicationMaster", &pb__register_application_master_request__descriptor,
     register_application_master},
    {"finishApplicationMaster", &pb__finish_application_master_request__descriptor,
     finish_application_master},
    {0},
};

const struct rpc_service master_service = {
    .protocol = PROTOCOL_MASTER,
    .methods = methods,
    .token_password = token_password,
    .before_call = rmd_begin_event,
    .after_call = rmd_end_event,
};
