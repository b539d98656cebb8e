/* The protocol of nodes: reports come in, and orders go out. */
#include <inttypes.h>

#include "common/wire/credentials.h"
#include "common/wire/protocols.h"
#include "common/wire/token.h"
#include "proto/tracker.pb-c.h"
#include "rm/core/resize/resize.h"
#include "rm/service/records.h"
#include "rm/service/services.h"

enum {
    LAUNCH_BYTES_PER_REPLY = 8 << 20
};

static int token_password(void *context, struct bytes identifier, struct arena *arena,
                          struct bytes *ret, UNUSED struct error *err)
{
    const struct rmd *rmd = context;
    *ret = key_sign(arena, &rmd->settings->cluster_key, TOKEN_KIND_NODE, identifier);
    return 0;
}

static int admit(void *context, const struct rpc_caller *caller, struct error *err)
{
    const struct rmd *rmd = context;
    return access_check_keyless_node(&rmd->access, caller, err);
}

static int register_node_manager(struct rpc_call *call, struct error *err)
{
    struct rmd *rmd = call->context;
    const Pb__RegisterNodeManagerRequest *request = call->request;
    struct node_registration registration = {
        .http_port = request->http_port,
        .capacity = resources_from_pb(request->resource),
        .rack = request->rack,
        .enforcement = request->enforcement,
    };
    if (address_from_pb(request->node_id, &registration.address, err) < 0 ||
        check_place(request->rack ?: DEFAULT_RACK, err) < 0 ||
        check_name("the enforcement mode", request->enforcement, err) < 0)
        return -1;
    if (resources_check_pb(request->resource, resource_names, err) < 0) {
        log_warning("refused node %s: %s", address_label(&registration.address).text, err->message);
        return -1;
    }
    struct node *node = node_find(rmd->core, &registration.address);
    int64_t earlier_registration = node ? node->registration : 0;
    if (!(node = node_register(rmd->core, &registration, err)))
        return -1;
    waitlist_flush(rmd->node_polls, earlier_registration);
    log_info("node %s registered with %s", node->name, resources_label(node->capacity).text);

    Pb__RegisterNodeManagerResponse *response = PB_NEW(call->arena, register_node_manager_response);
    PB_SET(response, node_action, PB__NODE_ACTION__NORMAL);
    PB_SET(response, rm_identifier, rmd->core->identifier);
    PB_SET(response, registration, node->registration);
    PB_SET(response, resize_enabled, rmd->core->policy.resize_enabled);
    response->step = resources_to_pb(call->arena, rmd->core->policy.step);
    return rpc_reply(call, &response->base);
}

/* A stock-shaped message has zeroes for the last two, and is taken at its word. */
static struct node *running_node(const struct rm *core, const Pb__NodeId *id, int64_t rm_identifier,
                                 int64_t registration)
{
    struct address address;
    if (address_from_pb(id, &address, &(struct error){0}) < 0)
        return NULL;
    struct node *node = node_find(core, &address);
    if (!node || node->state != NODE_RUNNING)
        return NULL;
    bool is_current = rm_identifier == core->identifier && registration == node->registration;
    return is_current || !registration ? node : NULL;
}

static int reply_resync(struct rpc_call *call)
{
    Pb__NodeHeartbeatResponse *response = PB_NEW(call->arena, node_heartbeat_response);
    PB_SET(response, node_action, PB__NODE_ACTION__RESYNC);
    response->diagnostics_message = "rmd has restarted, or has counted this node as lost";
    return rpc_reply(call, &response->base);
}

static void add_variable(struct arena *arena, Pb__ContainerLaunchContext *launch, char *name,
                         char *value)
{
    Pb__StringStringMap *variable = PB_NEW(arena, string_string_map);
    variable->key = name;
    variable->value = value;

    Pb__StringStringMap **all =
        ARENA_ARRAY(arena, Pb__StringStringMap *, launch->n_environment + 1);
    for (size_t i = 0; i < launch->n_environment; i++)
        all[i] = launch->environment[i];
    all[launch->n_environment++] = variable;
    launch->environment = all;
}

static Pb__StartContainerRequest *start_order(struct arena *arena, const struct rmd *rmd,
                                              const struct container *container)
{
    /* Neither reading can fail, since both were made at submission. */
    const struct application *app = container->app;
    struct error err;
    Pb__ContainerLaunchContext *launch =
        PB_UNPACK(arena, container_launch_context, app->master.launch, &err);
    if (app->kind == APP_MANAGED) {
        Pb__Credentials *credentials = credentials_read(arena, bytes_from_pb(launch->tokens), &err);
        credentials_put(arena, credentials,
                        master_token_new(arena, &rmd->master_key, container->id.attempt));
        PB_SET(launch, tokens, bytes_to_pb(credentials_write(arena, credentials)));
        add_variable(arena, launch, "APP_SUBMIT_TIME_ENV",
                     arena_printf(arena, "%" PRId64, app->submitted_ms));
        add_variable(arena, launch, "APPLICATION_WEB_PROXY_BASE",
                     arena_printf(arena, "/proxy/%s", app_label(app->id).text));
    }

    Pb__StartContainerRequest *order = PB_NEW(arena, start_container_request);
    order->container_launch_context = launch;
    order->container_token =
        container_token(arena, rmd, container, container->issued_version, container->issued);
    return order;
}

static Pb__GrantExpiry *expiry_order(struct arena *arena, const struct container *container)
{
    Pb__GrantExpiry *order = PB_NEW(arena, grant_expiry);
    order->container_id = container_id_to_pb(arena, container->id);
    order->version = container->issued_version;
    return order;
}

static Pb__SignalContainerRequest *signal_order(struct arena *arena, struct signal_order signal)
{
    Pb__SignalContainerRequest *order = PB_NEW(arena, signal_container_request);
    order->container_id = container_id_to_pb(arena, signal.container);
    order->command = (Pb__SignalContainerCommand)signal.signal;
    return order;
}

/* Returns whether there were any. */
static bool add_orders(struct rpc_call *call, Pb__NodeHeartbeatResponse *response,
                       struct node *node)
{
    struct rmd *rmd = call->context;
    struct arena *arena = call->arena;
    size_t orders = 0, launch_bytes = 0;

    for (const struct container *container;
         launch_bytes < LAUNCH_BYTES_PER_REPLY && (container = node_take_order(rmd->core, node));
         orders++) {
        switch (container_order(container)) {
        case ORDER_START:
            launch_bytes += container->app->master.launch.length;
            PB_APPEND(arena, response, masters_to_start, start_order(arena, rmd, container));
            break;
        case ORDER_RESIZE:
            PB_APPEND(arena, response, containers_to_update,
                      sized_container_to_pb(arena, container->id, container->issued_version,
                                            container->issued));
            break;
        case ORDER_EXPIRE:
            PB_APPEND(arena, response, grants_to_expire, expiry_order(arena, container));
            break;
        case ORDER_STOP:
            PB_APPEND(arena, response, containers_to_cleanup,
                      container_id_to_pb(arena, container->id));
            break;
        case ORDER_NONE:
            break;
        }
    }
    for (struct signal_order signal; node_take_signal(node, &signal); orders++)
        PB_APPEND(arena, response, containers_to_signal, signal_order(arena, signal));
    return orders > 0;
}

/* One heartbeat on its way through. */
struct heartbeat {
    struct rm *core;
    struct node *node;
    struct arena *arena;
    Pb__NodeHeartbeatResponse *response;
};

static struct container *reported_container(const struct heartbeat *beat, const Pb__ContainerId *id)
{
    struct container *container = container_find(beat->core, container_id_from_pb(id));
    return container && container->node == beat->node ? container : NULL;
}

static void take_size(const struct heartbeat *beat, const Pb__Container *report,
                      const char *refusal)
{
    struct container *container = reported_container(beat, report->id);
    if (container)
        resize_report(beat->core, container, report->version, resources_from_pb(report->resource),
                      refusal);
    if (report->id)
        PB_APPEND(beat->arena, beat->response, confirmed_containers, report->id);
}

static void take_status(const struct heartbeat *beat, const Pb__ContainerStatus *status)
{
    Pb__ContainerId *id = status->container_id;
    if (!id)
        return;
    struct container *container = reported_container(beat, id);
    if (status->state == PB__CONTAINER_STATE__C_COMPLETE) {
        if (container)
            container_ended(beat->core, container, status->exit_status,
                            clip_diagnostics(beat->arena, status->diagnostics));
        PB_APPEND(beat->arena, beat->response, containers_to_be_removed_from_nm, id);
        return;
    }

    if (container)
        container_started(beat->core, container);
    else /* nothing may run that is not charged */
        PB_APPEND(beat->arena, beat->response, containers_to_cleanup, id);
    PB_APPEND(beat->arena, beat->response, confirmed_containers, id);
}

static void take_reports(const struct heartbeat *beat, const Pb__NodeStatus *status)
{
    for (size_t i = 0; i < status->n_increased_containers; i++)
        take_size(beat, status->increased_containers[i], NULL);
    for (size_t i = 0; i < status->n_decreased_containers; i++)
        take_size(beat, status->decreased_containers[i], NULL);
    for (size_t i = 0; i < status->n_refused_changes; i++)
        take_size(beat, status->refused_changes[i]->container,
                  clip_diagnostics(beat->arena, status->refused_changes[i]->reason));
    for (size_t i = 0; i < status->n_containers_statuses; i++)
        take_status(beat, status->containers_statuses[i]);
    for (size_t i = 0; i < status->n_uses; i++) {
        struct container *container = reported_container(beat, status->uses[i]->container_id);
        if (container)
            container_sampled(container, status->uses[i]->memory_mb);
    }
}

static int take_heartbeat(struct rpc_call *call, struct error *err)
{
    struct rmd *rmd = call->context;
    const Pb__NodeStatus *status = ((const Pb__NodeHeartbeatRequest *)call->request)->node_status;
    if (!status)
        return error_set(err, ERR_REFUSED, "the heartbeat is empty");
    struct node *node =
        running_node(rmd->core, status->node_id, status->rm_identifier, status->registration);
    struct node_metrics metrics = node_metrics_from_pb(status->metrics);
    if (!node || !node_heartbeat(rmd->core, node, status->response_id, &metrics))
        return reply_resync(call);

    Pb__NodeHeartbeatResponse *response = PB_NEW(call->arena, node_heartbeat_response);
    PB_SET(response, node_action, PB__NODE_ACTION__NORMAL);
    PB_SET(response, response_id, node->response_id);
    PB_SET(response, next_heart_beat_interval, rmd->settings->heartbeat_interval_ms);
    PB_SET(response, tokens_expire_by, token_expiry_ms(rmd->core));
    for (size_t i = 0; i < node->finished_apps_sent; i++)
        PB_APPEND(call->arena, response, applications_to_cleanup,
                  app_id_to_pb(call->arena, node->finished_apps.items[i]));

    take_reports(&(struct heartbeat){rmd->core, node, call->arena, response}, status);
    rm_schedule(rmd->core);
    add_orders(call, response, node);
    return rpc_reply(call, &response->base);
}

static bool answer_poll(struct rpc_call *call, UNUSED void *state, bool must_answer)
{
    const struct rmd *rmd = call->context;
    const Pb__AwaitOrdersRequest *request = call->request;
    struct node *node =
        running_node(rmd->core, request->node_id, request->rm_identifier, request->registration);
    if (!node) {
        reply_resync(call);
        return true;
    }

    Pb__NodeHeartbeatResponse response = PB__NODE_HEARTBEAT_RESPONSE__INIT;
    if (!add_orders(call, &response, node) && !must_answer)
        return false;
    rpc_reply(call, &response.base);
    return true;
}

static int await_orders(struct rpc_call *call, UNUSED struct error *err)
{
    struct rmd *rmd = call->context;
    const Pb__AwaitOrdersRequest *request = call->request;
    /* An earlier poll is on a connection that the node has given up, and must not get the orders.
     */
    if (request->rm_identifier == rmd->core->identifier)
        waitlist_flush(rmd->node_polls, request->registration);
    return waitlist_add(rmd->node_polls, request->registration, call, request->wait_ms, answer_poll,
                        NULL);
}

static int unregister_node_manager(struct rpc_call *call, UNUSED struct error *err)
{
    struct rmd *rmd = call->context;
    const Pb__UnRegisterNodeManagerRequest *request = call->request;
    struct node *node = running_node(rmd->core, request->node_id, 0, 0);
    if (node)
        node_leave(rmd->core, node, NODE_SHUT_DOWN);
    return rpc_reply_empty(call);
}

static const struct rpc_method methods[] = {
    {"nodeHeartbeat", &pb__node_heartbeat_request__descriptor, take_heartbeat},
    {"awaitOrders", &pb__await_orders_request__descriptor, await_orders},
    {"registerNodeManager", &pb__register_node_manager_request__descriptor, register_node_manager},
    {"unRegisterNodeManager", &pb__un_register_node_manager_request__descriptor,
     unregister_node_manager},
    {0},
};

const struct rpc_service tracker_service = {
    .protocol = PROTOCOL_TRACKER,
    .methods = methods,
    .token_password = token_password,
    .admit = admit,
    .before_call = rmd_begin_event,
    .after_call = rmd_end_event,
};
