#include <arpa/inet.h>
#include <unistd.h>

#include "common/base/user.h"
#include "common/rpc/endpoint.h"
#include "common/rpc/limits.h"
#include "common/rpc/owner.h"
#include "raw.h"

#define STATE(name) PB__RPC_SASL__SASL_STATE__##name
#define DETAIL(name) PB__RPC_RESPONSE_HEADER__RPC_ERROR_CODE__##name

static struct raw *negotiate(void)
{
    struct raw *raw = raw_connect();
    frame_put_preamble(raw->output, AUTH_PROTOCOL_SASL);
    raw_put_sasl(raw, STATE(NEGOTIATE), NULL, NULL);
    return raw;
}

static const struct rpc_caller *next_caller(void)
{
    size_t index = rig.held.count;
    AWAIT(rig.held.count > index);
    return rig.held.items[index]->caller;
}

static const struct rpc_caller *caller_behind(struct raw *raw, const char *user)
{
    frame_put_preamble(raw->output, AUTH_PROTOCOL_NONE);
    raw_put_context(raw, user);
    raw_put_call(raw, 0, "hold", note(""));
    raw_flush(raw);
    return next_caller();
}

static void assert_is_us(const struct rpc_caller *caller, const char *host)
{
    AUTO_FREE char *name = user_name(geteuid());
    assert_string_equal(caller->local_user, name);
    assert_int_equal(caller->local_uid, geteuid());
    assert_int_equal(caller->token.length, 0);
    struct address_label label = endpoint_label(&(union endpoint){.storage = caller->address});
    assert_memory_equal(label.text, host, strlen(host));
}

static void skip_without_ipv6(void)
{
    AUTO_CLOSE int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    union endpoint loopback = {.v6 = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT}};
    if (fd < 0 || bind(fd, &loopback.any, sizeof(loopback.v6)) < 0)
        skip();
}

TEST(a_local_caller_is_known_by_its_socket_whatever_it_claims)
{
    const struct rpc_caller *caller =
        caller_behind(raw_connect_between("127.0.0.9", "127.0.0.1"), "someone else");
    assert_string_equal(caller->claimed_user, "someone else");
    assert_is_us(caller, "127.0.0.9:");
}

TEST(a_socket_is_known_by_its_own_user_and_not_the_servers)
{
    if (geteuid() != 0)
        skip();
    assert_return_code(seteuid(54321), errno);
    struct raw *raw = raw_connect();
    assert_return_code(seteuid(0), errno);
    const struct rpc_caller *caller = caller_behind(raw, "root");
    assert_int_equal(caller->local_uid, 54321);
    assert_string_equal(caller->local_user, "54321");
}

TEST(callers_are_known_over_either_kind_of_socket)
{
    skip_without_ipv6();
    const char *mapped = "::ffff:127.0.0.1";
    assert_is_us(caller_behind(raw_connect_between(mapped, mapped), "java"), "127.0.0.1:");
    rig_listen(mapped, 0);
    assert_is_us(caller_behind(raw_connect_between("127.0.0.1", "127.0.0.1"), "c"), "127.0.0.1:");
    rig_listen("::1", 0);
    assert_is_us(caller_behind(raw_connect(), "six"), "[::1]:");
}

TEST(a_local_caller_that_claims_no_name_has_its_own)
{
    const struct rpc_caller *caller = caller_behind(raw_connect(), NULL);
    assert_string_equal(caller->claimed_user, caller->local_user);
}

/* The kernel reports a closed socket as root's. */
TEST(a_caller_that_closes_at_once_is_not_served)
{
    struct raw *raw = raw_open("root");
    raw_put_call(raw, 0, "echo", note(""));
    assert_true(evbuffer_write(raw->output, raw->fd) > 0);
    raw_close(raw);
    assert_answer(call(client_as("bob"), "echo", "later"), "later");
    rig_settle();
    assert_int_equal(rig.admissions, 1);
    assert_int_equal(rig.calls_begun, 1);
}

TEST(a_missing_socket_is_an_error_only_at_a_local_address)
{
    uid_t uid;
    struct error err;
    union endpoint listener = {.v4 = {.sin_family = AF_INET,
                                      .sin_port = htons((uint16_t)rig.address.port),
                                      .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    struct endpoints ends = {listener, listener};
    assert_int_equal(owner_find(&ends, &uid, &err), -1);
    assert_int_equal(err.code, ERR_DENIED);
    assert_contains(err.message, "cannot tell which user is calling from 127.0.0.1:");

    inet_pton(AF_INET, "203.0.113.7", &ends.far.v4.sin_addr); /* only looked for, never called */
    assert_int_equal(owner_find(&ends, &uid, &err), 0);
}

TEST(the_service_may_turn_a_caller_away)
{
    struct raw *raw = raw_open("mallory");
    raw_put_call(raw, 0, "echo", note(""));
    const Pb__RpcResponseHeader *header = raw_expect_refusal(raw, "mallory is not welcome");
    assert_contains(header->exception_class_name, ".AccessControlException");
    assert_int_equal(header->error_detail, DETAIL(FATAL_UNAUTHORIZED));
    assert_int_equal(rig.calls_begun, 0);
}

TEST(a_token_is_proved_and_names_the_caller)
{
    call(client_with_token("attempt \x01\xff", "secret"), "hold", "");
    const struct rpc_caller *caller = next_caller();
    assert_int_equal(caller->token.length, 10);
    assert_memory_equal(caller->token.data, "attempt \x01\xff", 10);
    assert_null(caller->claimed_user);
    assert_int_equal(rig.admissions, 0);
}

TEST(bad_tokens_are_refused_with_their_reasons)
{
    assert_failure(call(client_with_token("attempt", "guess"), "echo", ""), ERR_INVALID_TOKEN,
                   "password is wrong");
    assert_failure(call(client_with_token("revoked", "secret"), "echo", ""), ERR_NO_SUCH_ATTEMPT,
                   "its attempt is over");
    await_answer(call(client_with_token("", "secret"), "echo", ""));
    assert_int_equal(rig.calls_begun, 0);
}

TEST(a_token_port_serves_nobody_without_one)
{
    rig.service.admit = NULL;
    const Pb__RpcResponseHeader *header = raw_expect_refusal(raw_open("alice"), "have a token");
    assert_int_equal(header->call_id, (uint32_t)CALL_ID_REFUSAL);
    assert_contains(header->exception_class_name, ".AccessControlException");

    struct raw *raw = negotiate();
    assert_int_equal(raw_sasl(raw)->n_auths, 1);
    raw_put_sasl(raw, STATE(INITIATE), "SIMPLE", NULL);
    raw_expect_refusal(raw, "have a token");

    raw = negotiate();
    raw_sasl(raw);
    raw_put_context(raw, "alice");
    raw_expect_refusal(raw, "in place of a SASL message");
}

TEST(a_port_without_tokens_waves_sasl_through)
{
    rig.service.token_password = NULL;
    struct raw *raw = negotiate();
    assert_int_equal(raw_sasl(raw)->state, STATE(SUCCESS));
    raw_put_context(raw, "alice");
    raw_put_call(raw, 0, "echo", note("in"));
    raw_expect_answer(raw, 0, "in");
    assert_int_equal(rig.admissions, 1);

    assert_failure(call(client_with_token("attempt", "secret"), "echo", ""), ERR_DENIED,
                   "takes no tokens");
}

TEST(a_port_for_both_offers_both)
{
    struct raw *raw = negotiate();
    const Pb__RpcSasl *offer = raw_sasl(raw);
    assert_int_equal(offer->n_auths, 2);
    assert_string_equal(offer->auths[0]->method, "TOKEN");
    assert_string_equal(offer->auths[1]->method, "SIMPLE");
    raw_put_sasl(raw, STATE(INITIATE), "SIMPLE", NULL);
    raw_put_context(raw, "alice");
    raw_put_call(raw, 0, "echo", note("in"));
    raw_expect_answer(raw, 0, "in");
    assert_int_equal(rig.admissions, 1);
}

TEST(sasl_out_of_order_is_refused)
{
    struct raw *raw = raw_connect();
    frame_put_preamble(raw->output, AUTH_PROTOCOL_SASL);
    raw_put_sasl(raw, STATE(INITIATE), "TOKEN", "");
    raw_expect_refusal(raw, "out of turn");

    raw = negotiate();
    raw_sasl(raw);
    raw_put_sasl(raw, STATE(INITIATE), "KERBEROS", "");
    raw_expect_refusal(raw, "KERBEROS authentication is not offered");

    raw = negotiate();
    raw_sasl(raw);
    raw_put_sasl(raw, STATE(INITIATE), NULL, "");
    raw_expect_refusal(raw, "must choose one");
}

TEST(malformed_digests_are_refused)
{
    static const char *const digests[] = {
        NULL,
        "",
        "nonsense",
        "username",
        "username=\"",
        "nc,qop",
        "charset=utf-8,response",
        "username=\"a\",nonce ,x=y",
        "x=\"a,b\",realm",
        "x=a\"b,realm,y=\"",
        "x\"=,realm,y=\"",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(digests); i++) {
        struct raw *raw = negotiate();
        raw_sasl(raw);
        raw_put_sasl(raw, STATE(INITIATE), "TOKEN", digests[i]);
        raw_expect_refusal(raw, "bad SASL response");
    }
}

TEST(frames_are_small_until_the_handshake_is_over)
{
    struct raw *raw = negotiate();
    raw_sasl(raw);
    raw_put_length(raw, HANDSHAKE_FRAME_BYTES_MAX + 1);
    raw_expect_refusal(raw, "past the limit");
}

TEST(only_the_handshake_has_a_deadline)
{
    rpc_periods.handshake_ms = 1000;
    struct raw *admitted = raw_open("alice");
    raw_put_call(admitted, 0, "echo", note("before"));
    raw_expect_answer(admitted, 0, "before");

    struct raw *silent = raw_connect(), *halfway = negotiate();
    raw_await_end(halfway);
    raw_await_end(silent);
    raw_put_call(admitted, 1, "echo", note("after"));
    raw_expect_answer(admitted, 1, "after");
}

TEST(another_version_is_told_ours)
{
    struct raw *raw = raw_connect();
    evbuffer_add(raw->output, "hrpc\x0a\0\0", 7);
    assert_int_equal(raw_expect_refusal(raw, "version 9, not 10")->error_detail,
                     DETAIL(FATAL_VERSION_MISMATCH));
}

TEST(a_browser_is_told_what_the_port_is_for)
{
    struct raw *raw = raw_connect();
    evbuffer_add_printf(raw->output, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
    raw_await_end(raw);
    evbuffer_add(raw->input, "", 1);
    const char *page = (const char *)evbuffer_pullup(raw->input, -1);
    assert_contains(page, "HTTP/1.1 400 ");
    assert_contains(page, RIG_PROTOCOL " over Hadoop IPC, not HTTP");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_local_caller_is_known_by_its_socket_whatever_it_claims),
        RIG_TEST(a_socket_is_known_by_its_own_user_and_not_the_servers),
        RIG_TEST(callers_are_known_over_either_kind_of_socket),
        RIG_TEST(a_local_caller_that_claims_no_name_has_its_own),
        RIG_TEST(a_caller_that_closes_at_once_is_not_served),
        RIG_TEST(a_missing_socket_is_an_error_only_at_a_local_address),
        RIG_TEST(the_service_may_turn_a_caller_away),
        RIG_TEST(a_token_is_proved_and_names_the_caller),
        RIG_TEST(bad_tokens_are_refused_with_their_reasons),
        RIG_TEST(a_token_port_serves_nobody_without_one),
        RIG_TEST(a_port_without_tokens_waves_sasl_through),
        RIG_TEST(a_port_for_both_offers_both),
        RIG_TEST(sasl_out_of_order_is_refused),
        RIG_TEST(malformed_digests_are_refused),
        RIG_TEST(frames_are_small_until_the_handshake_is_over),
        RIG_TEST(only_the_handshake_has_a_deadline),
        RIG_TEST(another_version_is_told_ours),
        RIG_TEST(a_browser_is_told_what_the_port_is_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
