/* The scheduler's work, counted and not timed, on the benchmark's smaller clusters. */
#include <math.h>

#include "measure.h"

static const struct effort effort = {.warm_up = 0.6, .steps = 10000};

static void check_scaling(enum pressure pressure, int most_nodes)
{
    double visits_per_log = INFINITY;
    for (const struct scale *scale = scales; scale->nodes <= most_nodes; scale++) {
        struct figures figures = measure(scale, pressure, effort);
        print_message("%d nodes, %.0f%% full: %.0f visits a decision\n", scale->nodes,
                      figures.memory_percent, figures.cycle.visits);
        assert_true(figures.decisions > effort.steps / 2 && figures.grows > 0);
        if (pressure == NEARLY_FULL)
            assert_true(figures.memory_percent > 90 && figures.reservations > 0);

        assert_true(figures.poll.visits == 0);
        if (scale == scales)
            visits_per_log = figures.cycle.visits / log(scale->nodes);
        else
            assert_true(figures.cycle.visits <= visits_per_log * log(scale->nodes));
    }
}

TEST(work_is_logarithmic_when_half_empty)
{
    check_scaling(HALF_EMPTY, 10000);
}

TEST(work_is_logarithmic_when_nearly_full)
{
    check_scaling(NEARLY_FULL, 1000); /* the next size takes too long to fill */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_is_logarithmic_when_half_empty),
        cmocka_unit_test(work_is_logarithmic_when_nearly_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
