#include <stdbool.h>

#include "check.h"
#include "common/rpc/sasl.h"

#define LITERAL(text) ((struct bytes){(uint8_t *)(text), sizeof(text) - 1})

static int look_up(UNUSED void *context, struct bytes identifier, UNUSED struct arena *arena,
                   struct bytes *ret, UNUSED struct error *err)
{
    assert_true(identifier.length > 0);
    *ret = LITERAL("secret");
    return 0;
}

static void damage(struct bytes *message, uint64_t *seed)
{
    static const char syntax[] = ",=\" \\";
    for (uint64_t blows = 1 + random_below(seed, 3); blows; blows--)
        message->data[random_below(seed, message->length)] =
            random_below(seed, 2) ? (uint8_t)random_below(seed, 256)
                                  : (uint8_t)syntax[random_below(seed, sizeof(syntax))];
}

enum victim {
    NOTHING,
    CHALLENGE,
    RESPONSE,
    PROOF
};

static bool exchange(enum victim victim, uint64_t *seed)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes challenge, response;
    struct sasl_verdict verdict;
    struct error err;

    struct sasl *server = sasl_challenge(&arena, &challenge, &err);
    if (victim == CHALLENGE)
        damage(&challenge, seed);
    struct sasl *client =
        sasl_respond(LITERAL("token"), LITERAL("secret"), challenge, &arena, &response, &err);
    if (client && victim == RESPONSE)
        damage(&response, seed);
    bool verified =
        client && sasl_verify(server, response, look_up, NULL, &arena, &verdict, &err) == 0;
    if (verified) {
        assert_int_equal(verdict.identifier.length, strlen("token"));
        assert_memory_equal(verdict.identifier.data, "token", strlen("token"));
    }
    if (verified && victim == PROOF)
        damage(&verdict.proof, seed);
    bool confirmed = verified && sasl_confirm(client, verdict.proof, &err) == 0;

    sasl_free(client);
    sasl_free(server);
    return confirmed;
}

TEST(damaged_messages_crash_neither_side)
{
    enum {
        ROUNDS = 3000
    };
    uint64_t seed = 1;
    assert_true(exchange(NOTHING, &seed));
    for (enum victim victim = CHALLENGE; victim <= PROOF; victim++) {
        int survivors = 0; /* some damage falls where it does not matter */
        for (int i = 0; i < ROUNDS; i++)
            survivors += exchange(victim, &seed);
        assert_in_range(survivors, 0, ROUNDS / 4);
    }
}

TEST(a_response_without_charset_or_realm_is_refused)
{
    const char *const disguises[] = {"", " charset=utf-8,", "x=\",charset=utf-8,\","};
    for (size_t i = 0; i < ARRAY_LENGTH(disguises); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct bytes challenge;
        struct sasl_verdict verdict;
        struct error err;
        struct sasl *server = sasl_challenge(&arena, &challenge, &err);
        const char *nonce = memmem(challenge.data, challenge.length, "nonce=", strlen("nonce="));
        char *text = arena_printf(&arena,
                                  "%susername=\"aWQ=\",%.*s,cnonce=\"x\",nc=00000001,qop=auth,"
                                  "digest-uri=\"/default\",response=%032d",
                                  disguises[i], (int)strcspn(nonce, ","), nonce, 0);
        struct bytes response = {(uint8_t *)text, strlen(text)};
        assert_int_equal(sasl_verify(server, response, look_up, NULL, &arena, &verdict, &err), -1);
        assert_contains(err.message, "bad SASL response");
        sasl_free(server);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_messages_crash_neither_side),
        cmocka_unit_test(a_response_without_charset_or_realm_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
