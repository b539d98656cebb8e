#include <stdlib.h>

#include "cli/command.h"

enum {
    QUIET_WAIT_MS = 2000
};

static error_t parse_option(int key, UNUSED char *value, struct argp_state *state)
{
    switch (key) {
    case ARGP_KEY_ARGS:
        *(char ***)state->input = state->argv + state->next;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name an application or a container; `elastane ps` lists them");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .parser = parse_option,
    .args_doc = "APPLICATION|CONTAINER...",
    .doc = "Kill applications or single containers, and return once their processes are gone.",
    .children = cluster_options,
};

static int kill_and_wait(struct elastane *cluster, const char *id)
{
    int gone = elastane_kill(cluster, id, QUIET_WAIT_MS);
    if (gone != 0)
        return gone;

    tell("waiting for %s to end", id);
    while (gone == 0)
        gone = elastane_kill(cluster, id, QUIET_WAIT_MS);
    /* It may have ended, and been forgotten, between two calls. */
    return gone < 0 && elastane_error_code() != ELASTANE_ERROR_NOT_FOUND ? -1 : 1;
}

static int kill_each(int argc, char **argv)
{
    char **ids = NULL;
    argp_parse(&argp, argc, argv, 0, NULL, &ids);
    AUTO_CLUSTER struct elastane *cluster = connect_to_cluster();
    if (!cluster)
        return library_failure();

    int status = EXIT_SUCCESS;
    for (; *ids; ids++)
        if (kill_and_wait(cluster, *ids) < 0)
            status = library_failure();
    return status;
}

const struct command kill_command = {"kill", "kill applications or containers", kill_each};
