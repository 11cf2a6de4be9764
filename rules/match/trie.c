/*
 * Builds and walks the tree of steps. Literal children are hashed by name. A glob is hashed by a
 * clue, a few bytes that every name it matches must hold, so that a name is tried only against
 * globs that stand a chance. Clues are in lower case.
 */
#include "rules/match/trie.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/caseless.h"
#include "base/fold.h"
#include "rules/match/glob.h"
#include "rules/match/trie_memo.h"

enum {
    STEP_TYPE_COUNT = STEP_RUN + 1,
    LONGEST_CLUE = 8,
};

enum clue_place {
    PLACE_START,
    PLACE_END,
    PLACE_INSIDE,
    PLACE_COUNT,
};

struct clue {
    enum clue_place place;
    size_t length;
    char bytes[LONGEST_CLUE];
};

/* Which clues one node's globs have, roughly: enough to skip nearly every look-up. */
struct glob_index {
    uint64_t outer_bytes[PLACE_COUNT]; /* a bit for each first byte; at the end, each last byte */
    unsigned lengths[PLACE_COUNT];     /* a bit for each length */
    uint32_t first;                    /* of them all, for a name that clues cannot serve */
};

static uint64_t byte_bit(char byte)
{
    return (uint64_t)1 << (fold_ascii(byte) & 63);
}

static uint64_t hash_bit(const struct name *name)
{
    return (uint64_t)1 << (name->hash >> 26);
}

static uint32_t edge_key(uint32_t parent, enum step_type type)
{
    return parent * STEP_TYPE_COUNT + type;
}

static uint32_t clue_key(uint32_t parent, enum clue_place place)
{
    return parent * PLACE_COUNT + place;
}

static void add_node(struct trie *trie, uint32_t node)
{
    trie->nodes = array_grow(trie->nodes, node, sizeof(*trie->nodes));
    trie->nodes[node] = (struct trie_node){NO_ID, NO_ID, NO_ID, NO_ID, NO_ID, 0};
}

static void begin_edition(struct trie *trie)
{
    static _Atomic uint64_t latest;

    trie->edition = ++latest;
}

void trie_init(struct trie *trie)
{
    struct name nothing = name_of("", 0);

    *trie = (struct trie){0};
    begin_edition(trie);
    add_node(trie, name_table_add(&trie->edges, NO_ID, &nothing));
}

void trie_free(struct trie *trie)
{
    name_table_free(&trie->edges);
    name_table_free(&trie->clues);
    free(trie->nodes);
    free(trie->first_glob);
    free(trie->indexes);
}

/* Reads the literal bytes at `*glob`, and keeps the first few, or the last few at the end. */
static struct clue read_clue(const char **glob, enum clue_place place)
{
    struct clue first = {.place = place};
    struct clue last = {.place = PLACE_END};

    for (; **glob && !glob_starts_with_wildcard(*glob); *glob = glob_skip(*glob)) {
        char byte = glob_skip(*glob)[-1];

        if (first.length < LONGEST_CLUE)
            first.bytes[first.length++] = byte;
        else
            memmove(last.bytes, last.bytes + 1, --last.length);
        last.bytes[last.length++] = byte;
    }
    return **glob ? first : last;
}

/* A clue inside a name takes a scan to find, so it has to be much the longest. */
static size_t clue_worth(const struct clue *clue)
{
    return clue->length * (clue->place == PLACE_INSIDE ? 1 : 3);
}

static struct clue best_clue(const char *glob)
{
    struct clue best = read_clue(&glob, PLACE_START);

    while (*glob) {
        glob = glob_skip(glob);

        struct clue clue = read_clue(&glob, PLACE_INSIDE);
        if (clue_worth(&clue) > clue_worth(&best))
            best = clue;
    }
    return best;
}

/* False for a glob that is too long to be folded whole. */
static bool fold_glob(const struct trie *trie, uint32_t node, char out[FOLDED_SIZE])
{
    return fold_text(name_table_text(&trie->edges, node), trie->edges.records[node].length, out) <
           FOLDED_SIZE - 1;
}

static void index_glob(struct trie *trie, uint32_t parent, uint32_t child)
{
    char folded[FOLDED_SIZE];
    struct clue clue = best_clue(fold_glob(trie, child, folded) ? folded : "");
    struct name name = name_of(clue.bytes, clue.length);

    if (trie->nodes[parent].globs == NO_ID) {
        trie->indexes = array_grow(trie->indexes, trie->index_count, sizeof(*trie->indexes));
        trie->indexes[trie->index_count] = (struct glob_index){.first = NO_ID};
        trie->nodes[parent].globs = trie->index_count++;
    }

    struct glob_index *index = &trie->indexes[trie->nodes[parent].globs];
    trie->nodes[child].other_glob = index->first;
    index->first = child;
    index->lengths[clue.place] |= 1U << clue.length;
    if (clue.length)
        index->outer_bytes[clue.place] |=
            byte_bit(clue.bytes[clue.place == PLACE_END ? clue.length - 1 : 0]);

    uint32_t known = trie->clues.count;
    uint32_t id = name_table_add(&trie->clues, clue_key(parent, clue.place), &name);
    if (id == known)
        trie->first_glob = array_grow(trie->first_glob, id, sizeof(*trie->first_glob));
    else
        trie->nodes[child].next_glob = trie->first_glob[id];
    trie->first_glob[id] = child;
}

static enum step_type type_of(const struct trie *trie, uint32_t node)
{
    return node == TRIE_ROOT ? STEP_LITERAL : trie->edges.records[node].parent % STEP_TYPE_COUNT;
}

uint32_t trie_add_step(struct trie *trie, uint32_t parent, enum step_type type,
                       const struct name *text)
{
    begin_edition(trie);
    if (type == STEP_RUN && type_of(trie, parent) == STEP_RUN)
        return parent;

    uint32_t known = trie->edges.count;
    uint32_t child = name_table_add(&trie->edges, edge_key(parent, type), text);
    if (child < known)
        return child;

    add_node(trie, child);
    if (type == STEP_LITERAL)
        trie->nodes[parent].literal_filter |= hash_bit(text);
    else if (type == STEP_GLOB)
        index_glob(trie, parent, child);
    else
        trie->nodes[parent].run = child;
    return child;
}

uint32_t trie_add_form(struct trie *trie, const struct form *form)
{
    const char *rest = form->prefix;
    uint32_t node = name_trail_follow(&trie->trail, &rest, TRIE_ROOT);
    struct name name;

    begin_edition(trie);
    while (name_next_component(&rest, &name)) {
        node = trie_add_step(trie, node, STEP_LITERAL, &name);
        name_trail_extend(&trie->trail, form->prefix, rest, node);
    }
    for (size_t i = 0; i < form->step_count; i++) {
        name = name_of(form->steps[i].text, strlen(form->steps[i].text));
        node = trie_add_step(trie, node, form->steps[i].type, &name);
    }
    return node;
}

uint32_t trie_parent(const struct trie *trie, uint32_t node)
{
    return node == TRIE_ROOT ? NO_ID : trie->edges.records[node].parent / STEP_TYPE_COUNT;
}

uint32_t trie_literal_start(const struct trie *trie, uint32_t node)
{
    uint32_t start = node;

    for (; node != TRIE_ROOT; node = trie_parent(trie, node))
        if (type_of(trie, node) != STEP_LITERAL)
            start = trie_parent(trie, node);
    return start;
}

static bool set_holds(const struct node_set *set, uint32_t node)
{
    for (uint32_t i = 0; i < set->count; i++)
        if (set->nodes[i] == node)
            return true;
    return false;
}

static void set_add(struct trie_walk *walk, struct node_set *set, uint32_t node)
{
    if (set->count < MOST_LIVE_NODES)
        set->nodes[set->count++] = node;
    else
        walk->overflowed = true;
}

static void note_hit(struct trie_walk *walk, uint32_t node)
{
    if (walk->trie->nodes[node].value == NO_ID)
        return;
    for (uint32_t i = 0; i < walk->hit_count; i++) {
        if (walk->hits[i].node == node) {
            walk->hits[i].last = walk->depth;
            return;
        }
    }
    if (walk->hit_count < MOST_LIVE_NODES)
        walk->hits[walk->hit_count++] = (struct trie_hit){node, walk->depth, walk->depth};
    else
        walk->overflowed = true;
}

/* A node has one parent, so a step reaches it once; only a run can be live already. */
static void enter(struct trie_walk *walk, uint32_t node)
{
    uint32_t run = walk->trie->nodes[node].run;

    set_add(walk, &walk->reached, node);
    note_hit(walk, node);
    if (run != NO_ID && !set_holds(&walk->runs, run)) {
        set_add(walk, &walk->runs, run);
        note_hit(walk, run);
    }
}

/* Whether a step takes the name, given that it does or does not as spelled, and not so if folded.
 */
static bool takes_spelling(struct trie_walk *walk, const struct name *name, bool as_spelled,
                           enum likeness likeness)
{
    bool known = walk->spelling & SPELLING_LAST_IGNORES_CASE && !name->bytes[name->length];
    enum casing casing = known ? CASING_IGNORED : caseless_at(walk->path, name->bytes);

    walk->asked = true;
    if (casing == CASING_EXACT)
        return as_spelled;
    if (casing == CASING_IGNORED && likeness == LIKENESS_CASE)
        return !as_spelled;
    walk->doubted = true;
    return walk->spelling & SPELLING_DOUBTS_DIFFER ? as_spelled : !as_spelled;
}

static void try_literal(struct trie_walk *walk, uint32_t node, const struct name *name)
{
    const struct name_table *edges = &walk->trie->edges;
    enum likeness likeness = fold_compare(name_table_text(edges, node), edges->records[node].length,
                                          name->bytes, name->length);

    if (likeness == LIKENESS_EXACT ||
        (likeness != LIKENESS_NONE && walk->path && takes_spelling(walk, name, false, likeness)))
        enter(walk, node);
}

static void try_glob(struct trie_walk *walk, uint32_t node, const struct name *name)
{
    bool takes = glob_match(name_table_text(&walk->trie->edges, node), name->bytes, name->length);
    char glob[FOLDED_SIZE], folded[FOLDED_SIZE];

    if (walk->path && fold_glob(walk->trie, node, glob) &&
        glob_match(glob, folded, fold_name(name->bytes, name->length, folded)) != takes)
        takes = takes_spelling(walk, name, takes,
                               name->simple && !takes ? LIKENESS_CASE : LIKENESS_LOOSE);
    if (takes)
        enter(walk, node);
}

struct glob_search {
    struct trie_walk *walk;
    const struct name *name;
    uint32_t parent;
    struct node_set tried; /* clues, since one may occur many times inside a name */
};

static void try_clue(struct glob_search *search, enum clue_place place, const char *bytes,
                     size_t length)
{
    const struct trie *trie = search->walk->trie;
    char lower[LONGEST_CLUE];

    for (size_t i = 0; i < length; i++)
        lower[i] = fold_ascii(bytes[i]);

    struct name clue = name_of(lower, length);
    uint32_t id = name_table_find(&trie->clues, clue_key(search->parent, place), &clue);

    if (id == NO_ID || search->walk->overflowed || set_holds(&search->tried, id))
        return;
    set_add(search->walk, &search->tried, id);
    for (uint32_t glob = trie->first_glob[id]; glob != NO_ID; glob = trie->nodes[glob].next_glob)
        try_glob(search->walk, glob, search->name);
}

/* Tries each clue whose outer byte is the name's byte number `at`. */
static inline void try_clues_at(struct glob_search *search, const struct glob_index *index,
                                enum clue_place place, size_t at)
{
    const char *outer = search->name->bytes + at;
    size_t room = place == PLACE_END ? at + 1 : search->name->length - at;

    if (!(index->outer_bytes[place] & byte_bit(*outer)))
        return;
    for (size_t length = MIN(room, LONGEST_CLUE); length > 0; length--)
        if (index->lengths[place] & 1U << length)
            try_clue(search, place, place == PLACE_END ? outer + 1 - length : outer, length);
}

static void follow_globs(struct trie_walk *walk, uint32_t parent, const struct name *name)
{
    const struct glob_index *index = &walk->trie->indexes[walk->trie->nodes[parent].globs];
    struct glob_search search;

    if (!name->simple) {
        for (uint32_t glob = index->first; glob != NO_ID; glob = walk->trie->nodes[glob].other_glob)
            try_glob(walk, glob, name);
        return;
    }
    search.walk = walk;
    search.name = name;
    search.parent = parent;
    search.tried.count = 0;
    if (index->lengths[PLACE_START] & 1)
        try_clue(&search, PLACE_START, "", 0);
    if (name->length == 0)
        return;
    try_clues_at(&search, index, PLACE_START, 0);
    try_clues_at(&search, index, PLACE_END, name->length - 1);
    for (size_t at = 0; index->lengths[PLACE_INSIDE] && at < name->length; at++)
        try_clues_at(&search, index, PLACE_INSIDE, at);
}

static void follow_edges(struct trie_walk *walk, uint32_t parent, const struct name *name)
{
    const struct trie_node *node = &walk->trie->nodes[parent];

    if (node->literal_filter & hash_bit(name)) {
        uint32_t key = edge_key(parent, STEP_LITERAL), cursor = 0, child;

        while ((child = name_table_next_alike(&walk->trie->edges, key, name, &cursor)) != NO_ID)
            try_literal(walk, child, name);
    }
    if (node->globs != NO_ID)
        follow_globs(walk, parent, name);
}

void trie_walk_start(struct trie_walk *walk, const struct trie *trie)
{
    walk->trie = trie;
    walk->path = NULL;
    walk->overflowed = walk->asked = walk->doubted = false;
    walk->depth = walk->reached.count = walk->runs.count = walk->hit_count = 0;
    enter(walk, TRIE_ROOT);
}

void trie_walk_step(struct trie_walk *walk, const struct name *name)
{
    uint32_t before[MOST_LIVE_NODES];
    uint32_t before_count = 0;
    uint32_t run_count = walk->runs.count;

    while (walk->reached.count)
        before[before_count++] = walk->reached.nodes[--walk->reached.count];
    walk->depth++;
    while (before_count)
        follow_edges(walk, before[--before_count], name);
    for (uint32_t i = 0; i < run_count; i++) {
        note_hit(walk, walk->runs.nodes[i]);
        follow_edges(walk, walk->runs.nodes[i], name);
    }
}

void trie_walk_word(struct trie_walk *walk, const char *word)
{
    struct name name = name_of(word, strlen(word));

    trie_walk_step(walk, &name);
}

void trie_walk_rejoin(struct trie_walk *walk, const struct node_set *nodes)
{
    for (uint32_t i = 0; i < nodes->count; i++)
        if (!set_holds(&walk->reached, nodes->nodes[i]))
            set_add(walk, &walk->reached, nodes->nodes[i]);
}

void trie_walk_path(struct trie_walk *walk, const struct trie *trie, const char *path)
{
    trie_walk_spelled(walk, trie, path, 0);
}

static void walk_along(struct trie_walk *walk, const char *from, const char *end)
{
    struct name name;

    while (!walk->overflowed && name_next_component(&from, &name) && name.bytes < end)
        trie_walk_step(walk, &name);
}

void trie_walk_spelled(struct trie_walk *walk, const struct trie *trie, const char *path,
                       unsigned spelling)
{
    const char *end = strchr(path, '\0'), *last = strrchr(path, '/') ?: path;

    trie_walk_start(walk, trie);
    walk->path = path;
    walk->spelling = spelling;

    const char *known = path + trie_memo_resume(walk);
    if (known < last) {
        walk_along(walk, known, last);
        trie_memo_keep(walk, (size_t)(last - path));
    }
    walk_along(walk, last, end);
}

/* Whether `other` holds every node of `set` that can make a difference to further steps. */
static bool holds_live_nodes(const struct trie *trie, const struct node_set *set,
                             const struct node_set *other)
{
    for (uint32_t i = 0; i < set->count; i++) {
        const struct trie_node *node = &trie->nodes[set->nodes[i]];
        bool live = node->literal_filter || node->globs != NO_ID ||
                    type_of(trie, set->nodes[i]) == STEP_RUN;

        if (live && !set_holds(other, set->nodes[i]))
            return false;
    }
    return true;
}

static bool same_live_nodes(const struct trie *trie, const struct node_set *a,
                            const struct node_set *b)
{
    return holds_live_nodes(trie, a, b) && holds_live_nodes(trie, b, a);
}

static bool ties_with_previous(const struct trie_walk *walk, uint32_t hit)
{
    return hit > 0 && walk->hits[hit].first == walk->hits[hit - 1].first;
}

bool trie_walks_agree(const struct trie_walk *a, const struct trie_walk *b)
{
    if (a->overflowed || b->overflowed || a->doubted || b->doubted || a->hit_count != b->hit_count)
        return false;
    for (uint32_t i = 0; i < a->hit_count; i++)
        if (a->hits[i].node != b->hits[i].node ||
            ties_with_previous(a, i) != ties_with_previous(b, i))
            return false;
    return same_live_nodes(a->trie, &a->runs, &b->runs) &&
           same_live_nodes(a->trie, &a->reached, &b->reached);
}
