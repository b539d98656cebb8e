/* The file in which an admin describes the queues. */
#pragma once

#include "rm/core/model/queue_plan.h"

/* A plan that has passed queue_plan_check(). An error names the file and the line. */
struct queue_plan *queue_file_read(const char *path, struct error *err);
