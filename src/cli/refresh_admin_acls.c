#include <stdlib.h>

#include "cli/command.h"

static const struct argp argp = {
    .doc = "Make rmd reread the access lists in its settings file.",
    .children = cluster_options,
};

static int refresh_admin_acls(int argc, char **argv)
{
    argp_parse(&argp, argc, argv, 0, NULL, NULL);
    AUTO_CLUSTER struct elastane *cluster = connect_to_cluster();
    if (!cluster || elastane_refresh_admin_acls(cluster) < 0)
        return library_failure();
    return EXIT_SUCCESS;
}

const struct command refresh_admin_acls_command = {
    "refreshAdminAcls", "reread the access lists in rmd's settings", refresh_admin_acls};
