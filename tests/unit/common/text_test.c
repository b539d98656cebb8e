#include "check.h"
#include "common/base/error.h"
#include "common/base/text.h"

TEST(control_characters_are_defused_and_other_text_is_kept)
{
    char text[] = "a\nb\x1b[0m\x7f\xc2\x9b caf\xc3\xa9 \xc2\xa3 \xc2";
    assert_string_equal(text_defuse(text), "a?b?[0m??? caf\xc3\xa9 \xc2\xa3 \xc2");
}

TEST(distance_counts_edits)
{
    assert_int_equal(text_distance("memory", "memory"), 0);
    assert_int_equal(text_distance("kitten", "sitting"), 3);
    assert_int_equal(text_distance("", "abc"), 3);
    assert_int_equal(text_distance("abc", ""), 3);
}

TEST(errors_gain_context_and_keep_their_code)
{
    struct error err;
    errno = ENOENT;
    error_errno(&err, "open %s", "x");
    assert_int_equal(error_wrap(&err, "load"), -1);
    assert_int_equal(err.code, ENOENT);
    assert_string_equal(err.message, "load: open x: No such file or directory");

    error_set(&err, ERR_DENIED, "(%.4s)", err.message);
    assert_string_equal(err.message, "(load)");
    error_wrap(&err, "%1000s", "long");
    assert_int_equal(strlen(err.message), ERROR_MESSAGE_MAX - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(control_characters_are_defused_and_other_text_is_kept),
        cmocka_unit_test(distance_counts_edits),
        cmocka_unit_test(errors_gain_context_and_keep_their_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
