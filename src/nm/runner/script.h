/* The shell script that runs a command in YARN's manner. */
#pragma once

#include "nm/runner/runner.h"

/* Exports `variables`, whose values the shell expands, then hands the words of `command` to a
 * second shell. Nothing is escaped: clients quote for both passes. Of variables with one name, the
 * last counts. The caller frees the script. */
char *script_compose(const struct variable *variables, size_t count, struct text_list command,
                     const char *log_dir, struct error *err);
