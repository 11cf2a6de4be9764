/* Spares a walk the folders that the last one passed. */
#include "rules/match/trie_memo.h"

#include <string.h>

enum {
    MEMO_COUNT = 4, /* tries: the rules, the guarded list, and sections that a caller is under */
    LONGEST_FOLDER = 320,
    MOST_KEPT = 16, /* of each kind of node; a walk that has more is not kept */
};

struct trie_memo {
    uint64_t edition; /* 0 if it is unused */
    size_t length;
    char folder[LONGEST_FOLDER];
    uint32_t depth, reached_count, run_count, hit_count;
    uint32_t reached[MOST_KEPT], runs[MOST_KEPT];
    struct trie_hit hits[MOST_KEPT];
};

static _Thread_local struct trie_memo memos[MEMO_COUNT];
static _Thread_local size_t replaced;

static struct trie_memo *memo_of(const struct trie *trie)
{
    for (struct trie_memo *memo = memos; memo < memos + MEMO_COUNT; memo++)
        if (memo->edition == trie->edition)
            return memo;
    return NULL;
}

size_t trie_memo_resume(struct trie_walk *walk)
{
    const struct trie_memo *memo = memo_of(walk->trie);

    if (!memo || !memo->length || strncmp(walk->path, memo->folder, memo->length) != 0 ||
        walk->path[memo->length] != '/')
        return 0;
    walk->depth = memo->depth;
    walk->reached.count = memo->reached_count;
    walk->runs.count = memo->run_count;
    walk->hit_count = memo->hit_count;
    memcpy(walk->reached.nodes, memo->reached, sizeof memo->reached);
    memcpy(walk->runs.nodes, memo->runs, sizeof memo->runs);
    memcpy(walk->hits, memo->hits, sizeof memo->hits);
    return memo->length;
}

void trie_memo_keep(const struct trie_walk *walk, size_t length)
{
    if (walk->asked || walk->overflowed || length > LONGEST_FOLDER ||
        walk->reached.count > MOST_KEPT || walk->runs.count > MOST_KEPT ||
        walk->hit_count > MOST_KEPT)
        return;

    struct trie_memo *memo = memo_of(walk->trie) ?: &memos[replaced++ % MEMO_COUNT];
    memo->edition = walk->trie->edition;
    memo->length = length;
    memo->depth = walk->depth;
    memo->reached_count = walk->reached.count;
    memo->run_count = walk->runs.count;
    memo->hit_count = walk->hit_count;
    memcpy(memo->folder, walk->path, length);
    memcpy(memo->reached, walk->reached.nodes, sizeof memo->reached);
    memcpy(memo->runs, walk->runs.nodes, sizeof memo->runs);
    memcpy(memo->hits, walk->hits, sizeof memo->hits);
}
