/* Makes Ctrl-C, SIGTERM and SIGHUP kill an application. A thread of its own does the killing, so
 * it works whatever the main thread is blocked on, and the command's last words still get out. */
#pragma once

#include <elastane.h>
#include <signal.h>

enum {
    EXIT_SIGNAL_BASE = 128
};

/* The three signals, less a SIGHUP that nohup has turned off. */
sigset_t stop_signals(void);

/* A signal that comes between these two calls is acted on after the second. An empty id means that
 * there is nothing to kill. */
void interrupt_begin(void);
void interrupt_set_victim(struct elastane_id application);

/* Returns the exit code for the signal that came, once the application is gone; 0 if none came. */
int interrupt_end(void);
