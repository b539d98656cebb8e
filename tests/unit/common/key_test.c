#include "common/wire/key.h"
#include "scratch.h"

static struct key read_key(const char *path)
{
    struct key key;
    struct error err;
    if (key_read_file(path, &key, &err) < 0)
        fail_msg("%s", err.message);
    return key;
}

static void assert_refused(const char *path, const char *part)
{
    struct key key;
    struct error err;
    assert_int_equal(key_read_file(path, &key, &err), -1);
    assert_contains(err.message, path);
    assert_contains(err.message, part);
}

TEST(new_keys_differ)
{
    struct error err;
    assert_int_equal(key_create_file("one.key", &err), 0);
    assert_int_equal(key_create_file("two.key", &err), 0);
    struct key one = read_key("one.key"), two = read_key("two.key");
    assert_memory_not_equal(&one, &two, sizeof(one));
}

TEST(white_space_around_a_key_does_not_count)
{
    scratch_write("bare.key", "0123456789abcdef", 0600);
    scratch_write("spaced.key", " 0123456789abcdef\r\n", 0400);
    struct key bare = read_key("bare.key"), spaced = read_key("spaced.key");
    assert_memory_equal(&bare, &spaced, sizeof(bare));
}

TEST(unsafe_keys_are_refused)
{
    assert_refused("absent.key", "No such file");
    scratch_write("short.key", "0123456789abcde\n", 0600);
    assert_refused("short.key", "shorter than 16");
    scratch_write("shared.key", "0123456789abcdef", 0640);
    assert_refused("shared.key", "chmod 600");
}

TEST(a_signature_binds_key_purpose_and_content)
{
    AUTO_ARENA struct arena arena = {0};
    struct key key = key_random(), other = key_random();
    struct bytes content = {(uint8_t *)"bc", 2};
    struct bytes signature = key_sign(&arena, &key, "a", content);
    assert_true(key_verify(&key, "a", content, signature));
    assert_false(key_verify(&other, "a", content, signature));
    assert_false(key_verify(&key, "b", content, signature));
    assert_false(key_verify(&key, "a", (struct bytes){0}, signature));
    assert_false(key_verify(&key, "ab", (struct bytes){(uint8_t *)"c", 1}, signature));
    assert_false(key_verify(&key, "a", content, (struct bytes){signature.data, 16}));
    assert_false(key_verify(&key, "a", content, (struct bytes){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_keys_differ),
        cmocka_unit_test(white_space_around_a_key_does_not_count),
        cmocka_unit_test(unsafe_keys_are_refused),
        cmocka_unit_test(a_signature_binds_key_purpose_and_content),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
