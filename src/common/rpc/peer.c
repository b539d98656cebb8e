#include "common/rpc/peer.h"

#include <limits.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/user.h"
#include "common/loop/clock.h"
#include "common/rpc/call.h"
#include "common/rpc/frame.h"
#include "common/rpc/handshake.h"
#include "common/rpc/limits.h"
#include "common/rpc/owner.h"
#include "common/wire/exception.h"

struct peer {
    struct port *port;
    struct endpoints ends;
    struct stream *stream;
    struct event *deadline; /* runs whenever calls are not being served */
    LIST_ENTRY(peer) link;

    struct rpc_caller caller;
    struct arena arena;

    /* The stages, in order. */
    struct handshake handshake;
    struct inquiry *inquiry;
    struct calls *calls;
};

/* A worker's search for the local user behind a connection, and the claimed user's groups. */
struct inquiry {
    struct peer *peer; /* the loop's alone; NULL if it has gone */
    struct endpoints ends;
    struct arena memory;
    const char *claimed_user;
    int found;
    uid_t uid;
    char *user;
    struct text_list groups;
    struct error err;
};

static Pb__RpcResponseHeader__RpcErrorCode fatal_detail(int code)
{
    switch (code) {
    case ERR_IPC_VERSION:
        return PB__RPC_RESPONSE_HEADER__RPC_ERROR_CODE__FATAL_VERSION_MISMATCH;
    case EPROTO:
    case EBADMSG:
    case E2BIG:
        return PB__RPC_RESPONSE_HEADER__RPC_ERROR_CODE__FATAL_INVALID_RPC_HEADER;
    default:
        return PB__RPC_RESPONSE_HEADER__RPC_ERROR_CODE__FATAL_UNAUTHORIZED;
    }
}

static void put_fatal(struct evbuffer *output, const struct error *err)
{
    Pb__RpcResponseHeader header = frame_response_header(CALL_ID_REFUSAL);
    header.status = PB__RPC_RESPONSE_HEADER__RPC_STATUS__FATAL;
    header.exception_class_name = (char *)exception_class(err->code);
    header.error_msg = (char *)err->message;
    PB_SET(&header, error_detail, fatal_detail(err->code));
    frame_put_response(output, &header, NULL);
}

/* Whoever does not speak IPC most likely has a browser. */
static void put_web_page(struct evbuffer *output, const struct error *err)
{
    evbuffer_add_printf(output,
                        "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\n"
                        "Connection: close\r\n\r\nElastane: %s\n",
                        err->message);
}

static void refuse(struct peer *peer, const struct error *err)
{
    log_info("refused a connection from %s to port %d: %s", endpoint_label(&peer->ends.far).text,
             endpoint_port(&peer->ends.near), err->message);
    (err->code == ERR_NOT_IPC ? put_web_page : put_fatal)(stream_output(peer->stream), err);
    calls_abandon(TAKE(peer->calls));
    stream_finish(peer->stream);
    timer_start(peer->deadline, rpc_periods.handshake_ms);
}

/* A handler may free the server, so the peer is not to be touched after this. */
static void serve(struct peer *peer)
{
    struct error err;
    if (calls_serve(peer->calls, &err) < 0)
        refuse(peer, &err);
}

static void start_serving(struct peer *peer)
{
    evtimer_del(peer->deadline);
    handshake_clear(&peer->handshake);
    peer->calls = calls_new(peer->port->service, peer->port->context, peer->stream, &peer->caller,
                            &peer->arena);
    serve(peer);
}

static int admit(struct peer *peer, const struct inquiry *inquiry, struct error *err)
{
    struct rpc_caller *caller = &peer->caller;
    if (inquiry->found < 0)
        return error_set(err, inquiry->err.code, "%s", inquiry->err.message);
    if (inquiry->found) {
        caller->local_uid = inquiry->uid;
        caller->local_user = arena_strdup(&peer->arena, inquiry->user);
    }
    if (!caller->claimed_user)
        caller->claimed_user = caller->local_user;
    if (!caller->claimed_user)
        return error_set(err, ERR_DENIED, "a remote caller without a token must name its user");
    struct text_list *groups = &caller->claimed_groups;
    for (size_t i = 0; i < inquiry->groups.count; i++)
        ARENA_APPEND(&peer->arena, groups->items, groups->count,
                     arena_strdup(&peer->arena, inquiry->groups.items[i]));
    return peer->port->service->admit(peer->port->context, caller, err);
}

static void conclude_inquiry(struct peer *peer, const struct inquiry *inquiry)
{
    struct error err;
    peer->inquiry = NULL;
    /* Once a connection has ended, another user's socket may have its addresses. */
    if (stream_has_ended(peer->stream))
        peer_free(peer);
    else if (admit(peer, inquiry, &err) < 0)
        refuse(peer, &err);
    else
        start_serving(peer);
}

static void inquire(void *job)
{
    struct inquiry *inquiry = job;
    inquiry->found = owner_find(&inquiry->ends, &inquiry->uid, &inquiry->err);
    if (inquiry->found > 0)
        inquiry->user = user_name(inquiry->uid);
    const char *user = inquiry->claimed_user ?: inquiry->user;
    if (user && strlen(user) < LOGIN_NAME_MAX)
        inquiry->groups = user_groups(&inquiry->memory, user);
}

static void on_inquired(void *job)
{
    struct inquiry *inquiry = job;
    if (inquiry->peer)
        conclude_inquiry(inquiry->peer, inquiry);
    arena_clear(&inquiry->memory);
    free(inquiry->user);
    free(inquiry);
}

static void start_inquiry(struct peer *peer)
{
    peer->inquiry = NEW(struct inquiry);
    peer->inquiry->peer = peer;
    peer->inquiry->ends = peer->ends;
    if (peer->caller.claimed_user)
        peer->inquiry->claimed_user =
            arena_strdup(&peer->inquiry->memory, peer->caller.claimed_user);
    stream_set_paused(peer->stream, true);
    workers_submit(peer->port->workers, inquire, on_inquired, peer->inquiry);
}

static void shake_hands(struct peer *peer)
{
    struct error err;
    int done = handshake_advance(&peer->handshake, &err);
    if (done < 0)
        refuse(peer, &err);
    else if (done && peer->caller.token.length)
        start_serving(peer);
    else if (done)
        start_inquiry(peer);
}

static void on_stream(void *owner, const struct error *ended)
{
    struct peer *peer = owner;
    if (ended)
        peer_free(peer);
    else if (peer->calls)
        serve(peer);
    else if (!peer->inquiry)
        shake_hands(peer);
}

static void on_deadline(UNUSED int fd, UNUSED short events, void *argument)
{
    struct peer *peer = argument;
    log_debug("dropped %s, which took too long", endpoint_label(&peer->ends.far).text);
    peer_free(peer);
}

void peer_start(struct port *port, int fd)
{
    struct endpoints ends;
    struct error err;
    if (endpoints_of_socket(fd, &ends, &err) < 0) {
        log_debug("%s", err.message);
        close(fd);
        return;
    }

    struct peer *peer = NEW(struct peer);
    *peer = (struct peer){
        .port = port,
        .ends = ends,
        .stream = stream_new(port->loop, fd, on_stream, peer),
        .deadline = evtimer_new(port->loop, on_deadline, peer),
        .caller = {.address = ends.far.storage, .local_uid = (uid_t)-1},
    };
    peer->handshake = (struct handshake){
        .service = port->service,
        .context = port->context,
        .stream = peer->stream,
        .caller = &peer->caller,
        .arena = &peer->arena,
    };
    timer_start(peer->deadline, rpc_periods.handshake_ms);
    LIST_INSERT_HEAD(&port->peers, peer, link);
}

void peer_free(struct peer *peer)
{
    LIST_REMOVE(peer, link);
    if (peer->inquiry)
        peer->inquiry->peer = NULL;
    calls_abandon(peer->calls);
    handshake_clear(&peer->handshake);
    stream_free(peer->stream);
    event_free(peer->deadline);
    arena_clear(&peer->arena);
    free(peer);
}
