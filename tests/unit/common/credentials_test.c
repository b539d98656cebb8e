#include "check.h"
#include "common/wire/credentials.h"

#define LITERAL(text) ((struct bytes){(uint8_t *)(text), sizeof(text) - 1})

/* One token and one secret, in each format. */
static const char writable[] = "HDTS\x00"
                               "\x01\x02to\x02id\x02pw\x04kind\x04host"
                               "\x01\x03key\x05value";
static const char protobuf[] =
    "HDTS\x01\x2a"
    "\x0a\x1a\x0a\x02to\x12\x14\x0a\x02id\x12\x02pw\x1a\x04kind\x22\x04host"
    "\x12\x0c\x0a\x03key\x1a\x05value";

static void assert_same_bytes(struct bytes a, struct bytes b)
{
    assert_int_equal(a.length, b.length);
    assert_memory_equal(a.data, b.data, a.length);
}

static Pb__Credentials *read_file(struct arena *arena, struct bytes file)
{
    struct error err;
    Pb__Credentials *credentials = credentials_read(arena, file, &err);
    assert_non_null(credentials);
    return credentials;
}

static Pb__Token *token_of(struct arena *arena, char *kind, size_t identifier_length)
{
    Pb__Token *token = PB_NEW(arena, token);
    token->identifier.len = identifier_length;
    token->identifier.data = arena_alloc(arena, identifier_length, 1);
    token->kind = token->service = kind;
    return token;
}

TEST(both_formats_are_read_and_the_older_is_written)
{
    const struct bytes files[] = {LITERAL(writable), LITERAL(protobuf)};
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        AUTO_ARENA struct arena arena = {0};
        const Pb__Credentials *credentials = read_file(&arena, files[i]);
        const Pb__Token *token = credentials_find(credentials, "kind");
        assert_same_bytes(bytes_from_pb(token->password), LITERAL("pw"));
        assert_string_equal(token->service, "host");
        assert_null(credentials_find(credentials, "other"));
        assert_same_bytes(credentials_write(&arena, credentials), LITERAL(writable));
    }
}

TEST(lengths_are_hadoop_vints)
{
    const struct {
        size_t length;
        struct bytes encoded;
    } cases[] = {
        {0, LITERAL("\x00")},           {127, LITERAL("\x7f")},
        {128, LITERAL("\x8f\x80")},     {255, LITERAL("\x8f\xff")},
        {256, LITERAL("\x8e\x01\x00")}, {65536, LITERAL("\x8d\x01\x00\x00")},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        AUTO_ARENA struct arena arena = {0};
        Pb__Credentials *credentials = PB_NEW(&arena, credentials);
        credentials_put(&arena, credentials, token_of(&arena, "k", cases[i].length));
        struct bytes file = credentials_write(&arena, credentials);
        assert_memory_equal(file.data + strlen("HDTS01_k"), cases[i].encoded.data,
                            cases[i].encoded.length);
        assert_int_equal(credentials_find(read_file(&arena, file), "k")->identifier.len,
                         cases[i].length);
    }
}

TEST(a_token_replaces_those_of_its_kind)
{
    AUTO_ARENA struct arena arena = {0};
    Pb__Credentials *credentials = read_file(&arena, LITERAL(protobuf));
    credentials_put(&arena, credentials, token_of(&arena, "other", 1));
    credentials_put(&arena, credentials, token_of(&arena, "kind", 9));
    assert_int_equal(credentials->n_tokens, 2);
    assert_int_equal(credentials->n_secrets, 1);
    assert_int_equal(credentials_find(credentials, "kind")->identifier.len, 9);
}

TEST(only_whole_files_are_read)
{
    AUTO_ARENA struct arena arena = {0};
    struct error err;
    assert_int_equal(read_file(&arena, (struct bytes){0})->n_tokens, 0);

    const struct bytes files[] = {LITERAL(writable), LITERAL(protobuf)};
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        for (size_t length = 1; length < files[i].length; length++)
            assert_null(credentials_read(&arena, (struct bytes){files[i].data, length}, &err));

    assert_null(credentials_read(&arena, LITERAL("HDTS\x02\x00\x00"), &err));
    assert_null(credentials_read(&arena, LITERAL("HDTS\x00\xff\x00"), &err));
    assert_null(credentials_read(&arena, LITERAL("HDTS\x00\x8c\x7f\xff\xff\xff"), &err));
    assert_contains(err.message, "not in Hadoop's token file format");
    assert_null(credentials_read(&arena, LITERAL("HDTS\x01\x04\x0a\x02\x0a\x00"), &err));
    assert_contains(err.message, "holds no token");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_formats_are_read_and_the_older_is_written),
        cmocka_unit_test(lengths_are_hadoop_vints),
        cmocka_unit_test(a_token_replaces_those_of_its_kind),
        cmocka_unit_test(only_whole_files_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
