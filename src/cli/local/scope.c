#include "cli/local/scope.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/local/cgroups.h"
#include "common/base/file.h"

/* Keeps a process whose scope is of no use from asking for another. */
#define ASKED_VARIABLE "ELASTANE_ASKED_FOR_SCOPE"

enum {
    TRIAL_TIMEOUT_S = 10
};

/* Returns only if systemd-run cannot be executed. */
static void exec_in_scope(const char *option, const char *program, const char *first_argument,
                          char *const *arguments)
{
    const char *const words[] = {"systemd-run",
                                 geteuid() == 0 ? "--system" : "--user",
                                 "--scope",
                                 "--property=Delegate=yes",
                                 "--description=Elastane local cluster",
                                 "--collect",
                                 "--quiet",
                                 "--no-ask-password",
                                 option,
                                 program,
                                 first_argument};
    AUTO_ARENA struct arena arena = {0};
    struct text_list line = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        ARENA_APPEND(&arena, line.items, line.count, words[i]);
    for (; *arguments; arguments++)
        ARENA_APPEND(&arena, line.items, line.count, *arguments);
    ARENA_APPEND(&arena, line.items, line.count, NULL);
    execvp(line.items[0], (char *const *)line.items);
}

static _Noreturn void become_trial(const char *option, const char *program)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(TRIAL_TIMEOUT_S);

    int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (dup2(null_fd, STDOUT_FILENO) >= 0 && dup2(null_fd, STDERR_FILENO) >= 0)
        exec_in_scope(option, program, "--version", (char *[]){NULL});
    _exit(EXIT_FAILURE);
}

/* There is no way back from an exec of systemd-run that fails, so a child goes first. Returns its
 * wait status. */
static int run_trial(const char *option, const char *program)
{
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = fork();
    if (pid == 0)
        become_trial(option, program);
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid ? status : W_EXITCODE(EXIT_FAILURE, 0);
}

void scope_enter_if_needed(char *const *arguments)
{
    bool has_asked = getenv(ASKED_VARIABLE);
    unsetenv(ASKED_VARIABLE);
    AUTO_FREE char *program = sibling_program("elastane", &(struct error){0});
    if (has_asked || !program || !cgroups_need_delegation())
        return;

    /* From version 254, systemd-run must be told to leave a $ in the arguments alone. Earlier ones
     * refuse that option. */
    const char *option = "--expand-environment=no";
    int status = run_trial(option, program);
    if (WIFEXITED(status) && status != 0) {
        option = "--";
        status = run_trial(option, program);
    }
    if (status != 0)
        return;
    setenv(ASKED_VARIABLE, "1", true);
    exec_in_scope(option, program, "local", arguments);
    unsetenv(ASKED_VARIABLE);
}
