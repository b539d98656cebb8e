#include "cli/command.h"
#include "common/base/text.h"

static const struct command *const commands[] = {&refresh_admin_acls_command,
                                                 &refresh_queues_command, NULL};

int main(int argc, char **argv)
{
    /* `yarn rmadmin` spells its commands with a dash. */
    for (int i = 1; i < argc; i++)
        for (const struct command *const *command = commands; *command; command++)
            if (argv[i][0] == '-' && text_equal(argv[i] + 1, (*command)->name))
                argv[i]++;
    return run_program("Administer an Elastane cluster.", commands, argc, argv);
}
