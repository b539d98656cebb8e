/* Errors as Java sees them. A stock client picks its retry policy by the exact class. */
#pragma once

#include "common/wire/message.h"
#include "proto/records.pb-c.h"

/* Any code without a class of its own is a YarnException, on which clients stop at once. */
const char *exception_class(int code);
int exception_code(const char *class_name);

Pb__SerializedException *exception_to_pb(struct arena *arena, const struct error *err);

/* Fills in `err` and returns -1. */
int exception_from_pb(const Pb__SerializedException *exception, struct error *err);
