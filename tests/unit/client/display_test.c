#include "cli/display.h"

#include <locale.h>

#include "check.h"

static void assert_json_text(const char *text, const char *expected)
{
    json_t *value = text_to_json(text);
    assert_true(json_is_string(value));
    assert_string_equal(json_string_value(value), expected);
    json_decref(value);
}

TEST(json_keeps_text_and_replaces_stray_bytes)
{
    assert_json_text("caf\xc3\xa9 \"\n\x1b\xf0\x9f\x99\x82",
                     "caf\xc3\xa9 \"\n\x1b\xf0\x9f\x99\x82");
    assert_json_text("caf\xe9 \xc3", "caf? ?");
    assert_json_text("\xed\xa0\x80 \xc0\xaf \xf4\x90\x80\x80", "??? ?? ????");
}

TEST(any_bytes_make_valid_json)
{
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[8] = "";
        for (size_t i = 0; i + 1 < sizeof(text); i++)
            text[i] = (char)(0x70 + random_below(&seed, 0x90));
        json_t *value = text_to_json(text);
        assert_true(json_is_string(value));
        json_decref(value);
    }
}

TEST(a_cell_cannot_drive_the_terminal)
{
    struct table table = {.columns = 1};
    table_add(&table, "%s", "a\nb\x1b[2J\xc2\x9b\x9b");
    assert_string_equal(table.cells[0], "a?b?[2J???");
    arena_clear(&table.arena);
}

int main(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_keeps_text_and_replaces_stray_bytes),
        cmocka_unit_test(any_bytes_make_valid_json),
        cmocka_unit_test(a_cell_cannot_drive_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
