#include "cli/command.h"
#include "cli/display.h"

static const struct argp argp = {
    .parser = parse_operands,
    .args_doc = "APPLICATION|CONTAINER",
    .doc = "Say what holds an application or a resize back, with the numbers and the setting.",
    .children = cluster_options,
};

static int why(int argc, char **argv)
{
    struct operands operands = {1, "name an application or a container; `elastane ps` lists them"};
    argp_parse(&argp, argc, argv, 0, NULL, &operands);
    const char *id = operands.values[0];
    AUTO_CLUSTER struct elastane *cluster = connect_to_cluster();
    AUTO_RESULT char *reason = cluster ? elastane_why(cluster, id) : NULL;
    if (!reason)
        return library_failure();

    if (*reason)
        puts(text_defuse(repair_utf8(reason)));
    else
        printf("%s is not waiting for anything\n", id);
    return EXIT_SUCCESS;
}

const struct command why_command = {"why", "say why an application or a resize waits", why};
