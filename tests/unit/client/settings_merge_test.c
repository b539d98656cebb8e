#include "check.h"
#include "cli/local/settings_file.h"

#define OURS "  # set by elastane local\n"
#define ASSIGNMENTS(...)                                                                           \
    (&(struct assignments){(struct assignment[]){__VA_ARGS__},                                     \
                           ARRAY_LENGTH(((struct assignment[]){__VA_ARGS__}))})

static void assert_merges_to(const char *text, const struct assignments *list, const char *expected)
{
    AUTO_FREE char *merged = settings_merge(text, list);
    assert_string_equal(merged, expected);
}

TEST(users_lines_stay_and_ours_are_replaced)
{
    assert_merges_to("# mine\nport: 1" OURS "\nadmins: [ann]", ASSIGNMENTS({"port", "2", false}),
                     "# mine\n\nadmins: [ann]\nport: 2" OURS);
}

TEST(a_default_gives_way_to_the_user)
{
    assert_merges_to("\"memory\" : 8g\r\n",
                     ASSIGNMENTS({"memory", "4g", true}, {"memory-step", "1", true}),
                     "\"memory\" : 8g\r\nmemory-step: 1" OURS);
}

TEST(an_override_lasts_for_one_run)
{
    const char *original = "admins:\n- ann\n\n# and\n  - bob\nmemory: 8g\n";
    AUTO_FREE char *during = settings_merge(original, ASSIGNMENTS({"admins", "[]", false}));
    assert_string_equal(during, "# overridden for this run: admins:\n"
                                "# overridden for this run: - ann\n\n# and\n"
                                "# overridden for this run:   - bob\n"
                                "memory: 8g\nadmins: []" OURS);
    assert_merges_to(during, ASSIGNMENTS({"admins", "[]", false}), during);
    assert_merges_to(during, &(struct assignments){0}, original);
}

TEST(a_later_assignment_replaces_an_earlier)
{
    AUTO_ARENA struct arena arena = {0};
    struct assignments list = {0};
    assign(&arena, &list, (struct assignment){"memory", "4g", true});
    assign(&arena, &list, (struct assignment){"memory", "1g", false});
    assert_merges_to("", &list, "memory: 1g" OURS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(users_lines_stay_and_ours_are_replaced),
        cmocka_unit_test(a_default_gives_way_to_the_user),
        cmocka_unit_test(an_override_lasts_for_one_run),
        cmocka_unit_test(a_later_assignment_replaces_an_earlier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
