#include "rm/core/sched/fit_index.h"

#include "check.h"

enum {
    ENTRIES = 200,
    STEPS = 20000
};

static struct resources random_size(uint64_t *seed)
{
    return (struct resources){(int64_t)random_below(seed, 30),
                              (int64_t)random_below(seed, 30),
                              {random_below(seed, 10) == 0}};
}

static const struct fit_entry *first_by_brute_force(const struct fit_entry *entries,
                                                    struct resources at_least)
{
    const struct fit_entry *first = NULL;
    for (const struct fit_entry *entry = entries; entry < entries + ENTRIES; entry++)
        if (fit_entry_is_indexed(entry) && resources_fit(at_least, entry->size) &&
            (!first || entry->rank.major < first->rank.major))
            first = entry;
    return first;
}

TEST(it_finds_what_a_scan_would)
{
    static struct fit_entry entries[ENTRIES];
    struct fit_index index = {0};
    uint64_t seed = 1;
    for (int step = 0; step < STEPS; step++) {
        int64_t which = (int64_t)random_below(&seed, ENTRIES);
        struct rank rank = {(int64_t)random_below(&seed, 8), 0, which};
        if (random_below(&seed, 3))
            fit_index_put(&index, &entries[which], &entries[which], rank, random_size(&seed));
        else
            fit_index_remove(&index, &entries[which]);

        struct resources wanted = random_size(&seed);
        assert_ptr_equal(fit_index_find(&index, wanted, NULL, NULL),
                         first_by_brute_force(entries, wanted));
        assert_ptr_equal(fit_index_first(&index), first_by_brute_force(entries, NO_RESOURCES));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_finds_what_a_scan_would)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
