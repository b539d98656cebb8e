#include "check.h"
#include "common/base/resources.h"
#include "common/base/units.h"

typedef int (*parser)(const char *text, int64_t *ret, struct error *err);

static int64_t parsed(parser parse, const char *text)
{
    struct error err;
    int64_t value = -1;
    if (parse(text, &value, &err) < 0)
        fail_msg("%s", err.message);
    return value;
}

static void assert_refused(parser parse, const char *text, const char *part)
{
    struct error err;
    int64_t value = 42;
    assert_int_equal(parse(text, &value, &err), -1);
    assert_contains(err.message, text);
    assert_contains(err.message, part);
    assert_int_equal(value, 42);
}

static int parse_digit(const char *text, int64_t *ret, struct error *err)
{
    return parse_integer(text, 0, 9, ret, err);
}

TEST(sizes_are_binary_and_round_up)
{
    assert_int_equal(parsed(parse_memory, "512"), 512);
    assert_int_equal(parsed(parse_memory, "512m"), 512);
    assert_int_equal(parsed(parse_memory, "1.5GB"), 1536);
    assert_int_equal(parsed(parse_memory, "2 GiB"), 2048);
    assert_int_equal(parsed(parse_memory, ".5t"), 512 * 1024);
    assert_int_equal(parsed(parse_memory, "1025k"), 2);
    assert_int_equal(parsed(parse_memory, "0.1g"), 103);
    assert_int_equal(parsed(parse_memory, "0"), 0);
}

TEST(bad_sizes_are_refused)
{
    const char *const texts[] = {"", "g", ".", "-1g", "1x", "1.2.3g", "1e3", "0x10", "1,5g", "4gg"};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_refused(parse_memory, texts[i], "is not a size such as");
    assert_refused(parse_memory, "999999999999999999t", "too large");
    assert_refused(parse_memory, "9999999999999999999", "too many digits");
}

TEST(times_need_a_unit_unless_zero)
{
    assert_int_equal(parsed(parse_duration, "250ms"), 250);
    assert_int_equal(parsed(parse_duration, "1.5m"), 90000);
    assert_int_equal(parsed(parse_duration, "7d"), 7 * 24 * 3600 * 1000);
    assert_int_equal(parsed(parse_duration, "0"), 0);
    assert_refused(parse_duration, "30", "is not a time such as");
    assert_refused(parse_duration, "-1s", "is not a time such as");
}

TEST(whole_numbers_keep_to_their_range)
{
    assert_int_equal(parsed(parse_digit, "0"), 0);
    assert_int_equal(parsed(parse_digit, "09"), 9);
    assert_refused(parse_digit, "10", "between 0 and 9");
    assert_refused(parse_digit, "-1", "between 0 and 9");
    assert_refused(parse_digit, "99999999999999999999", "between 0 and 9");
    assert_refused(parse_digit, "1.0", "not a whole number");
    assert_refused(parse_digit, "", "not a whole number");
}

TEST(labels_read_back_exactly)
{
    assert_string_equal(duration_label(90000).text, "90s");
    assert_string_equal(duration_label(7200000).text, "2h");

    const uint64_t steps[] = {1, 1000, 60000, 3600000, 86400000};
    uint64_t seed = 1;
    for (size_t i = 0; i < 5000; i++) {
        int64_t amount = (int64_t)(random_below(&seed, 2000) * steps[i % ARRAY_LENGTH(steps)]);
        assert_int_equal(parsed(parse_duration, duration_label(amount).text), amount);
        assert_int_equal(parsed(parse_memory, memory_label(amount).text), amount);
    }
}

TEST(resources_round_up_to_a_positive_multiple)
{
    struct resources step = {128, 1};
    assert_string_equal(resources_label(resources_round_up(NO_RESOURCES, step)).text,
                        "128 MB, 1 vcore");
    assert_string_equal(resources_label(resources_round_up((struct resources){257, 2}, step)).text,
                        "384 MB, 2 vcores");
    assert_true(resources_equal(resources_round_up(step, step), step));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_binary_and_round_up),
        cmocka_unit_test(bad_sizes_are_refused),
        cmocka_unit_test(times_need_a_unit_unless_zero),
        cmocka_unit_test(whole_numbers_keep_to_their_range),
        cmocka_unit_test(labels_read_back_exactly),
        cmocka_unit_test(resources_round_up_to_a_positive_multiple),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
