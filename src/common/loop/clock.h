#pragma once

#include <event2/event.h>

#include "common/base/instant.h"

struct instant clock_now(void);

/* An event loop whose timers are as precise as the clock. */
struct event_base *loop_new(void);

/* Makes a timer fire after `delay_ms`, in place of any earlier setting. */
void timer_start(struct event *timer, int64_t delay_ms);

/* Makes a timer fire at a time on the steady clock; NEVER stops it. */
void timer_set_deadline(struct event *timer, int64_t deadline_ms);
