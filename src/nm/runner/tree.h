#pragma once

/* Deletes a tree that a user may have filled, and may still be changing. It follows no link, enters
 * no other file system and copes with any depth. A failure is logged. */
void discard_tree(const char *path);
