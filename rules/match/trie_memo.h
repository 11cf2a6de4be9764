/*
 * Where a thread's latest walks stood at the last folder of their paths. One call has its path
 * judged several times, and the next is mostly about a neighbour, so most walks take one step.
 * Only what follows from the trie and the text alone is kept, so no walk ends otherwise for it.
 */
#pragma once

#include "rules/match/trie.h"

/* Takes a walk that has just started to a folder on its path. Returns that folder's length, or 0.
 */
size_t trie_memo_resume(struct trie_walk *walk);
/* For a walk that has come as far as a slash, `length` bytes along its path. */
void trie_memo_keep(const struct trie_walk *walk, size_t length);
