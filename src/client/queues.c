/* Listing queues, and changing an application's place in them. */
#include "client/cluster.h"
#include "client/records.h"
#include "proto/client.pb-c.h"

static const char *queue_state(Pb__QueueState state)
{
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&pb__queue_state__descriptor, (int)state);
    return value ? value->name + strlen("Q_") : "UNKNOWN";
}

static size_t count_queues(const Pb__QueueInfo *info)
{
    size_t count = 1;
    for (size_t i = 0; i < info->n_child_queues; i++)
        count += count_queues(info->child_queues[i]);
    return count;
}

/* Returns the entry after the last that it fills. */
static struct elastane_queue *flatten(const Pb__QueueInfo *info, int depth,
                                      struct elastane_queue *next)
{
    const Pb__QueueStatistics *statistics = info->queue_statistics;
    *next++ = (struct elastane_queue){
        .path = public_text(info->queue_path),
        .name = public_text(info->queue_name),
        .depth = depth,
        .state = queue_state(info->state),
        .guarantee = public_size(info->guarantee),
        .maximum = public_size(info->maximum),
        .used = public_size(info->used),
        .reserved = public_size(info->reserved),
        .waiting = public_size(info->waiting),
        .running_applications = statistics ? statistics->num_apps_running : 0,
        .waiting_applications = statistics ? statistics->num_apps_pending : 0,
    };
    for (size_t i = 0; i < info->n_child_queues; i++)
        next = flatten(info->child_queues[i], depth + 1, next);
    return next;
}

struct elastane_queue *elastane_list_queues(struct elastane *cluster, size_t *ret_count)
{
    AUTO_ARENA struct arena arena = {0};
    Pb__GetQueueInfoRequest *request = PB_NEW(&arena, get_queue_info_request);
    request->queue_name = "root";
    PB_SET(request, include_child_queues, true);
    PB_SET(request, recursive, true);
    const Pb__GetQueueInfoResponse *response =
        cluster_call(cluster, REQUEST("getQueueInfo", request, get_queue_info_response, 0), &arena,
                     thread_error());
    if (!response)
        return NULL;
    if (!response->queue_info) {
        error_set(thread_error(), EPROTO, "the cluster has no queue named root");
        return NULL;
    }

    *ret_count = count_queues(response->queue_info);
    struct elastane_queue *list = result_new(&arena, *ret_count, sizeof(*list));
    flatten(response->queue_info, 0, list);
    return list;
}

int elastane_move(struct elastane *cluster, const char *application, const char *queue)
{
    struct error *err = thread_error();
    struct app_id id;
    if (parse_app_id(application, &id, err) < 0)
        return -1;
    AUTO_ARENA struct arena arena = {0};
    Pb__MoveApplicationAcrossQueuesRequest *request =
        PB_NEW(&arena, move_application_across_queues_request);
    request->application_id = app_id_to_pb(&arena, id);
    request->target_queue = (char *)queue;
    const struct rpc_request *call = REQUEST("moveApplicationAcrossQueues", request, empty, 0);
    return cluster_call(cluster, call, &arena, err) ? 0 : -1;
}

int elastane_set_priority(struct elastane *cluster, const char *application, int32_t priority,
                          int32_t *ret_priority)
{
    struct error *err = thread_error();
    struct app_id id;
    if (parse_app_id(application, &id, err) < 0)
        return -1;
    AUTO_ARENA struct arena arena = {0};
    Pb__UpdateApplicationPriorityRequest *request =
        PB_NEW(&arena, update_application_priority_request);
    request->application_id = app_id_to_pb(&arena, id);
    request->application_priority = priority_to_pb(&arena, priority);
    const Pb__UpdateApplicationPriorityResponse *response = cluster_call(
        cluster,
        REQUEST("updateApplicationPriority", request, update_application_priority_response, 0),
        &arena, err);
    if (!response)
        return -1;
    *ret_priority =
        response->application_priority ? response->application_priority->priority : priority;
    return 0;
}
