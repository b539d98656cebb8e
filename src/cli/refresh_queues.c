#include <stdlib.h>

#include "cli/command.h"

static const struct argp argp = {
    .doc = "Make rmd reread its queue file.\vIf the file has a fault, or drops a queue that has "
           "applications, nothing changes.",
    .children = cluster_options,
};

static int refresh_queues(int argc, char **argv)
{
    argp_parse(&argp, argc, argv, 0, NULL, NULL);
    AUTO_CLUSTER struct elastane *cluster = connect_to_cluster();
    if (!cluster || elastane_refresh_queues(cluster) < 0)
        return library_failure();
    return EXIT_SUCCESS;
}

const struct command refresh_queues_command = {"refreshQueues", "reread rmd's queue file",
                                               refresh_queues};
