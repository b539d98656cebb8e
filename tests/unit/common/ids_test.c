#include "check.h"
#include "common/base/ids.h"

TEST(labels_are_yarns)
{
    struct container_id id = {{{1700000000000, 7}, 2}, 3};
    assert_string_equal(app_label(id.attempt.app).text, "application_1700000000000_0007");
    assert_string_equal(attempt_label(id.attempt).text, "appattempt_1700000000000_0007_000002");
    assert_string_equal(container_label(id).text, "container_1700000000000_0007_02_000003");
    id.number |= INT64_C(5) << 40;
    assert_string_equal(container_label(id).text, "container_e05_1700000000000_0007_02_000003");
}

static int64_t random_bits(uint64_t *seed, uint64_t most_bits)
{
    return (int64_t)random_below(seed, UINT64_C(1) << random_below(seed, most_bits + 1));
}

TEST(labels_read_back)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        struct container_id id, container;
        id.attempt.app.cluster_time = random_bits(&seed, 63);
        id.attempt.app.number = random_bits(&seed, 31);
        id.attempt.number = random_bits(&seed, 31);
        id.number = random_bits(&seed, 63);

        struct app_id app;
        struct error err;
        assert_int_equal(parse_container_id(container_label(id).text, &container, &err), 0);
        assert_true(IDS_EQUAL(container, id));
        assert_int_equal(parse_app_id(app_label(id.attempt.app).text, &app, &err), 0);
        assert_true(IDS_EQUAL(app, id.attempt.app));
    }
}

TEST(other_text_is_refused)
{
    const char *const texts[] = {
        "",
        "application_1",
        "application_1_2_",
        "application_-1_2",
        "application_1_2147483648",
        "application_9223372036854775808_1",
        "container_1_2_3",
        "container_1_2_3_4 ",
        "container_1_2_3_+4",
        "container_1_2_3_1099511627776",
        "container_e_1_2_3_4",
        "container_e8388608_1_2_3_4",
        "container_e8388608container_1_2_3_4",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        struct app_id app;
        struct container_id container;
        struct error err;
        assert_int_equal(parse_app_id(texts[i], &app, &err), -1);
        assert_contains(err.message, "is not an application id such as");
        assert_int_equal(parse_container_id(texts[i], &container, &err), -1);
        assert_contains(err.message, texts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_are_yarns),
        cmocka_unit_test(labels_read_back),
        cmocka_unit_test(other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
