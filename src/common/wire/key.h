/* The secrets that sign tokens. rmd and every nmd read the cluster key from a file, so no key is
 * ever sent. */
#pragma once

#include <stdbool.h>

#include "common/base/arena.h"
#include "common/base/error.h"

struct key {
    uint8_t secret[32];
};

struct key key_random(void);

/* Writes a new key that only its owner can read. */
int key_create_file(const char *path, struct error *err);

/* Any text of 16 characters or more is a key; white space around it does not count. Refuses a
 * file that other users can reach. */
int key_read_file(const char *path, struct key *ret, struct error *err);

/* A signature made for one purpose is worthless for another. */
struct bytes key_sign(struct arena *arena, const struct key *key, const char *purpose,
                      struct bytes content);
bool key_verify(const struct key *key, const char *purpose, struct bytes content,
                struct bytes signature);
