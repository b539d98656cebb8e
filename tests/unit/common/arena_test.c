#include <stdalign.h>

#include "check.h"
#include "common/base/arena.h"

TEST(allocations_are_zeroed_aligned_and_apart)
{
    enum {
        COUNT = 250
    };
    AUTO_ARENA struct arena arena = {0};
    struct bytes blocks[COUNT];
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        size_t length = random_below(&seed, UINT64_C(1) << random_below(&seed, 19));
        blocks[i] = (struct bytes){arena_alloc(&arena, length, 1), length};
        assert_int_equal((uintptr_t)blocks[i].data % alignof(max_align_t), 0);
        for (size_t at = 0; at < length; at++)
            blocks[i].data[at] += (uint8_t)i;
    }
    for (size_t i = 0; i < COUNT; i++)
        for (size_t at = 0; at < blocks[i].length; at++)
            assert_int_equal(blocks[i].data[at], i);
}

TEST(arrays_keep_their_items_as_they_grow)
{
    AUTO_ARENA struct arena arena = {0};
    int *ups = NULL, *downs = NULL;
    size_t up_count = 0, down_count = 0;
    for (int i = 0; i < 1000; i++) {
        ARENA_APPEND(&arena, ups, up_count, i);
        ARENA_APPEND(&arena, downs, down_count, -i);
    }
    assert_int_equal(up_count, 1000);
    for (int i = 0; i < 1000; i++)
        assert_true(ups[i] == i && downs[i] == -i);
}

TEST(a_cleared_arena_serves_again)
{
    AUTO_ARENA struct arena arena = {0};
    assert_int_equal(strlen(arena_printf(&arena, "%100000d", 1)), 100000);
    arena_clear(&arena);
    assert_string_equal(arena_strdup(&arena, "again"), "again");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocations_are_zeroed_aligned_and_apart),
        cmocka_unit_test(arrays_keep_their_items_as_they_grow),
        cmocka_unit_test(a_cleared_arena_serves_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
