#include "raw.h"

#include <sys/param.h>
#include <unistd.h>

#include "common/rpc/endpoint.h"
#include "common/rpc/limits.h"

static const struct bytes client_id = {(uint8_t *)"0123456789abcdef", 16};

static VECTOR(struct raw *) raws;

static struct addrinfo *look_up(const char *host, int port)
{
    struct address address;
    struct error err;
    assert_int_equal(address_set(&address, host, port, &err), 0);
    return endpoint_look_up(&address, AI_NUMERICHOST, &err);
}

static struct raw *raw_bound_to(const char *host)
{
    struct addrinfo *at = look_up(host, 0);
    struct raw *raw = ARENA_NEW(&rig.arena, struct raw);
    *raw = (struct raw){
        .fd = socket(at->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
        .input = evbuffer_new(),
        .output = evbuffer_new(),
    };
    VECTOR_PUSH(&raws, raw);
    assert_return_code(bind(raw->fd, at->ai_addr, at->ai_addrlen), errno);
    freeaddrinfo(at);
    return raw;
}

struct raw *raw_connect_between(const char *from_host, const char *to_host)
{
    struct raw *raw = raw_bound_to(from_host);
    struct addrinfo *to = look_up(to_host, rig.address.port);
    assert_true(connect(raw->fd, to->ai_addr, to->ai_addrlen) == 0 || errno == EINPROGRESS);
    freeaddrinfo(to);
    return raw;
}

struct raw *raw_connect(void)
{
    return raw_connect_between(rig.address.host, rig.address.host);
}

struct raw *raw_open(const char *user)
{
    struct raw *raw = raw_connect();
    frame_put_preamble(raw->output, AUTH_PROTOCOL_NONE);
    raw_put_context(raw, user);
    return raw;
}

struct raw *raw_listen(void)
{
    struct raw *raw = raw_bound_to(rig.address.host);
    union endpoint bound = {.storage = {0}};
    assert_return_code(listen(raw->fd, 1), errno);
    assert_return_code(getsockname(raw->fd, &bound.any, &(socklen_t){sizeof(bound)}), errno);
    rig.address.port = endpoint_port(&bound);
    return raw;
}

void raw_accept(struct raw *raw)
{
    int fd;
    AWAIT((fd = accept4(raw->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0);
    close(TAKE_LEAVING(raw->fd, fd));
    raw_await_bytes(raw, sizeof(struct preamble));
    evbuffer_drain(raw->input, sizeof(struct preamble));
}

void raw_put_context(struct raw *raw, const char *user)
{
    Pb__IpcConnectionContext *context = PB_NEW(&rig.arena, ipc_connection_context);
    context->user_info = PB_NEW(&rig.arena, user_information);
    context->user_info->effective_user = (char *)user;
    const ProtobufCMessage *message = &context->base;
    frame_put_request(raw->output, client_id, CALL_ID_CONTEXT, &message, 1);
}

void raw_put_call(struct raw *raw, int32_t id, const char *method, const Note *request)
{
    Pb__RequestHeader header = PB__REQUEST_HEADER__INIT;
    header.method_name = (char *)method;
    header.declaring_class_protocol_name = RIG_PROTOCOL;
    const ProtobufCMessage *messages[] = {&header.base, &request->base};
    frame_put_request(raw->output, client_id, id, messages, ARRAY_LENGTH(messages));
}

void raw_put_sasl(struct raw *raw, Pb__RpcSasl__SaslState state, const char *method,
                  const char *token)
{
    Pb__RpcSasl *sasl = PB_NEW(&rig.arena, rpc_sasl);
    sasl->state = state;
    if (method) {
        Pb__RpcSasl__SaslAuth *auth = message_new(&rig.arena, &pb__rpc_sasl__sasl_auth__descriptor);
        auth->method = (char *)method;
        auth->mechanism = "";
        PB_APPEND(&rig.arena, sasl, auths, auth);
    }
    if (token) {
        sasl->has_token = true;
        sasl->token = (ProtobufCBinaryData){strlen(token), (uint8_t *)token};
    }
    const ProtobufCMessage *message = &sasl->base;
    frame_put_request(raw->output, (struct bytes){0}, CALL_ID_SASL, &message, 1);
}

void raw_put_length(struct raw *raw, uint32_t length)
{
    evbuffer_add(raw->output, &(uint32_t){htonl(length)}, sizeof(length));
}

void raw_write(struct raw *raw, size_t limit)
{
    size_t length = MIN(evbuffer_get_contiguous_space(raw->output), limit);
    ssize_t sent =
        send(raw->fd, evbuffer_pullup(raw->output, (ssize_t)length), length, MSG_NOSIGNAL);
    if (sent > 0)
        evbuffer_drain(raw->output, (size_t)sent);
    rig_turn();
}

void raw_flush(struct raw *raw)
{
    while (evbuffer_get_length(raw->output))
        raw_write(raw, SIZE_MAX);
}

static void exchange(struct raw *raw)
{
    assert_false(raw->ended);
    static char chunk[1 << 20];
    ssize_t length = recv(raw->fd, chunk, sizeof(chunk), 0);
    raw->ended = length == 0 || (length < 0 && errno != EAGAIN);
    if (length > 0)
        evbuffer_add(raw->input, chunk, (size_t)length);
    raw_write(raw, SIZE_MAX);
}

void raw_await_bytes(struct raw *raw, size_t count)
{
    while (evbuffer_get_length(raw->input) < count)
        exchange(raw);
}

void raw_await_end(struct raw *raw)
{
    while (!raw->ended)
        exchange(raw);
}

struct bytes raw_frame(struct raw *raw)
{
    struct bytes frame = {0};
    struct error err;
    while (!frame_take(raw->input, RESPONSE_FRAME_BYTES_MAX, &rig.arena, &frame, &err))
        exchange(raw);
    return frame;
}

struct response raw_response(struct raw *raw)
{
    struct error err;
    struct response response = {.rest = raw_frame(raw)};
    response.header = FRAME_NEXT(&rig.arena, rpc_response_header, &response.rest, &err);
    assert_non_null(response.header);
    return response;
}

static void *expect_success(struct raw *raw, int32_t id, const ProtobufCMessageDescriptor *type)
{
    struct error err;
    struct response response = raw_response(raw);
    assert_string_equal(response.header->error_msg ?: "", "");
    assert_int_equal(response.header->call_id, (uint32_t)id);
    void *message = frame_next(&rig.arena, type, &response.rest, &err);
    assert_non_null(message);
    assert_int_equal(response.rest.length, 0);
    return message;
}

const Pb__RpcSasl *raw_sasl(struct raw *raw)
{
    return expect_success(raw, CALL_ID_SASL, &pb__rpc_sasl__descriptor);
}

void raw_expect_answer(struct raw *raw, int32_t id, const char *text)
{
    const Note *answer = expect_success(raw, id, NOTE_DESCRIPTOR);
    assert_string_equal(answer->message, text);
}

const Pb__RpcResponseHeader *raw_expect_refusal(struct raw *raw, const char *part)
{
    const Pb__RpcResponseHeader *header = raw_response(raw).header;
    assert_int_equal(header->status, PB__RPC_RESPONSE_HEADER__RPC_STATUS__FATAL);
    assert_contains(header->error_msg, part);
    raw_await_end(raw);
    return header;
}

void raw_close(struct raw *raw)
{
    if (raw->fd >= 0)
        close(TAKE_FD(raw->fd));
}

void raw_reset(struct raw *raw)
{
    setsockopt(raw->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
               sizeof(struct linger));
    raw_close(raw);
}

void raw_close_all(void)
{
    VECTOR_FOREACH(raw, &raws) {
        raw_close(*raw);
        evbuffer_free((*raw)->input);
        evbuffer_free((*raw)->output);
    }
    VECTOR_CLEAR(&raws);
}
