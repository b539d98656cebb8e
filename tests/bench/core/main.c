#include <argp.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/base/units.h"
#include "measure.h"

static const char legend[] =
    "rmd's core alone, in steady churn: containers end, grow and shrink, and masters ask and\n"
    "collect. A decision grants one container or one grow.\n\n"
    "visits    index entries that searches, insertions and updates touch\n"
    "us        microseconds of processor time\n"
    "cycle     all that a decision takes, from the end that made room to the master's reply\n"
    "schedule  the part of the cycle within rm_schedule()\n"
    "rounds    preemption, on top of the cycle; it also visits nodes and containers\n"
    "poll      one allocate with nothing new\n";

static const char *const pressure_names[PRESSURES] = {"Half empty", "Nearly full"};
static const struct effort effort = {.warm_up = 1, .steps = 200000};

static void print_states(const struct figures *rows, size_t count)
{
    printf("%7s%7s%7s%11s%8s%8s%7s%9s%10s%7s%10s%8s\n", "nodes", "queues", "apps", "containers",
           "memory", "vcores", "asks", "reserved", "decisions", "grows", "preempted", "heap MB");
    for (size_t i = 0; i < count; i++) {
        const struct figures *row = &rows[i];
        int leaves = scale_leaves(&scales[i]);
        printf("%7d%7d%7d%11.0f%7.1f%%%7.1f%%%7.0f%9.0f%10" PRId64 "%7" PRId64 "%10" PRId64
               "%8.1f\n",
               scales[i].nodes, leaves, leaves * APPLICATIONS_PER_LEAF, row->containers,
               row->memory_percent, row->vcores_percent, row->asks_waiting, row->reservations,
               row->decisions, row->grows, row->preemptions, row->heap_mb);
    }
}

static void print_costs(const struct figures *rows, size_t count)
{
    printf("%7s%17s%17s%17s%17s%14s\n", "", "cycle", "schedule", "poll", "rounds", "longest");
    printf("%7s", "nodes");
    for (int i = 0; i < 4; i++)
        printf("%9s%8s", "visits", "us");
    printf("%14s\n", "round ms");
    for (size_t i = 0; i < count; i++) {
        const struct rate rates[] = {rows[i].cycle, rows[i].schedule, rows[i].poll, rows[i].rounds};
        printf("%7d", scales[i].nodes);
        for (size_t k = 0; k < ARRAY_LENGTH(rates); k++)
            printf("%9.0f%8.2f", rates[k].visits, rates[k].us);
        printf("%14.2f\n", rows[i].longest_round_ms);
    }
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct error err;
    if (key != 'n')
        return ARGP_ERR_UNKNOWN;
    if (parse_integer(value, scales[0].nodes, INT32_MAX, state->input, &err) < 0)
        argp_error(state, "--nodes: %s", err.message);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"nodes", 'n', "N", 0, "Leave out the clusters with more nodes than this", 0}, {0}};
    static const struct argp argp = {options, parse_option, .doc = legend};
    int64_t most_nodes = INT32_MAX;
    argp_parse(&argp, argc, argv, 0, NULL, &most_nodes);

    size_t count = 1;
    while (count < ARRAY_LENGTH(scales) && scales[count].nodes <= most_nodes)
        count++;

    fputs(legend, stdout);
    double growth = 0, us = 0;
    for (enum pressure pressure = 0; pressure < PRESSURES; pressure++) {
        printf("\n%s\n", pressure_names[pressure]);
        fflush(stdout);
        struct figures rows[ARRAY_LENGTH(scales)];
        for (size_t i = 0; i < count; i++)
            rows[i] = measure(&scales[i], pressure, effort);
        print_states(rows, count);
        print_costs(rows, count);
        growth = MAX(growth, rows[count - 1].cycle.visits / rows[0].cycle.visits);
        us = MAX(us, rows[count - 1].cycle.us);
    }

    int nodes = scales[count - 1].nodes;
    printf("\nscheduler nodes=%d us_per_decision=%.1f visit_growth=%.2f log_growth=%.2f\n", nodes,
           us, growth, log(nodes) / log(scales[0].nodes));
    return EXIT_SUCCESS;
}
