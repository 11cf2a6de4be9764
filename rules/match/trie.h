/*
 * Many patterns as one tree of steps, matched by walking all its live branches at once. A step
 * costs a few hash look-ups for each live branch, however many patterns there are, and a walk
 * needs no memory but its own struct.
 *
 * Where a path's component meets a step in another spelling, the folder is asked whether it ignores
 * case. No other walk makes a system call.
 */
#pragma once

#include "rules/match/names.h"
#include "rules/match/pattern.h"

enum {
    TRIE_ROOT = 0,
    MOST_LIVE_NODES = 256,
};

struct trie_node {
    uint32_t value;          /* the owner's, for patterns that end here; NO_ID if none does */
    uint32_t run;            /* the child that is a STEP_RUN, or NO_ID */
    uint32_t globs;          /* which index finds the children that are globs, or NO_ID */
    uint32_t next_glob;      /* a sibling that has the same clue */
    uint32_t other_glob;     /* the next of all the siblings that are globs */
    uint64_t literal_filter; /* a bit for the hash of each literal child */
};

struct trie {
    struct name_trail trail; /* for adding */
    struct name_table edges; /* numbers the nodes */
    struct trie_node *nodes;
    struct name_table clues;
    uint32_t *first_glob; /* for each clue */
    struct glob_index *indexes;
    uint32_t index_count;
    uint64_t edition; /* that no other trie has, nor this one before its latest addition */
};

void trie_init(struct trie *trie);
void trie_free(struct trie *trie);
/* These return the node where the step or the form ends. */
uint32_t trie_add_step(struct trie *trie, uint32_t parent, enum step_type type,
                       const struct name *text);
uint32_t trie_add_form(struct trie *trie, const struct form *form);

/* NO_ID for the root. */
uint32_t trie_parent(const struct trie *trie, uint32_t node);
/* The deepest node on the way to `node` that literal steps alone lead to. */
uint32_t trie_literal_start(const struct trie *trie, uint32_t node);

struct node_set {
    uint32_t count;
    uint32_t nodes[MOST_LIVE_NODES];
};

/* A node with a value, and the fewest and the most steps after which the walk stood on it. */
struct trie_hit {
    uint32_t node;
    uint32_t first;
    uint32_t last;
};

/* What a walk along a path takes for granted. */
enum spelling {
    SPELLING_LAST_IGNORES_CASE = 1 << 0,
    SPELLING_DOUBTS_DIFFER = 1 << 1, /* names that may or may not be one are two; else, one */
};

struct trie_walk {
    const struct trie *trie;
    const char *path; /* that the names are components of, or NULL */
    unsigned spelling;
    bool asked;   /* a folder about its case, which may have changed by the next walk */
    bool doubted; /* it met names that may or may not be one */
    uint32_t depth;
    bool overflowed;         /* something was left out, so the walk proves nothing */
    struct node_set reached; /* by the latest name, through a literal or a glob */
    struct node_set runs;    /* once entered, live for good */
    uint32_t hit_count;
    struct trie_hit hits[MOST_LIVE_NODES];
};

void trie_walk_start(struct trie_walk *walk, const struct trie *trie);
void trie_walk_step(struct trie_walk *walk, const struct name *name);
/* The same for a word of a command line. */
void trie_walk_word(struct trie_walk *walk, const char *word);
/* Has the walk stand on the `nodes` too, which it had reached before the latest names. */
void trie_walk_rejoin(struct trie_walk *walk, const struct node_set *nodes);
/* Starts a walk and takes a step for each component. */
void trie_walk_path(struct trie_walk *walk, const struct trie *trie, const char *path);
/* The same, with flags of enum spelling. */
void trie_walk_spelled(struct trie_walk *walk, const struct trie *trie, const char *path,
                       unsigned spelling);
/* True only if both have the same hits, in the same order of depth, whatever steps follow. */
bool trie_walks_agree(const struct trie_walk *a, const struct trie_walk *b);
