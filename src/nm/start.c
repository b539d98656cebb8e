#include "nm/start.h"

#include "nm/core/lifecycle.h"

int start_container(struct nmd *nmd, struct arena *arena, const struct grant *grant,
                    const Pb__ContainerLaunchContext *context, struct error *err)
{
    if (!context || !context->n_command)
        return error_set(err, ERR_REFUSED, "the container has no command");
    if (context->n_local_resources)
        return error_set(err, ERR_REFUSED, "Elastane does not fetch local resources");

    struct variable *environment = ARENA_ARRAY(arena, struct variable, context->n_environment);
    for (size_t i = 0; i < context->n_environment; i++)
        environment[i] = (struct variable){context->environment[i]->key ?: "",
                                           context->environment[i]->value ?: ""};

    struct launch *launch = ARENA_NEW(arena, struct launch);
    *launch = (struct launch){
        .id = grant->container,
        .user = grant->user,
        .command = {(const char **)context->command, context->n_command},
        .environment = environment,
        .environment_count = context->n_environment,
        .tokens = bytes_from_pb(context->tokens),
        .verbatim = context->verbatim,
        .awaits_reader = context->awaits_reader,
        .preferred_directory = context->preferred_directory,
    };
    return nm_start(nmd->core, grant, launch, err);
}
