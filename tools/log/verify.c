/* Checks a log's chain and seals, and says where and how it was broken. */
#include "tools/log/verify.h"

#include <inttypes.h>
#include <stdarg.h>

#include "audit/entry.h"
#include "audit/seal.h"
#include "tools/log/seal_check.h"

/* What the chain needs of one line, copied so that it outlives the line. */
struct chain_link {
    bool is_record;
    bool starts;
    bool ends;
    bool seal_due;
    enum seal seal; /* by the key that the log names */
    uint64_t seq;
    struct digest prev;
    struct digest hash;
};

struct walk {
    struct reader *reader;
    const char *path;
    struct expected_seal expected;
    struct chain_link last; /* the last line that was in order */
    struct verification *out;
    int failure;
};

static bool same(const struct digest *a, const struct digest *b)
{
    return memcmp(a->hex, b->hex, DIGEST_LENGTH) == 0;
}

static void read_seal(const struct walk *walk, const struct entry *entry, struct chain_link *link)
{
    struct span op = entry_get(entry, "op");

    link->seal_due = seal_is_due((struct span){op.start + 1, op.length - 2}) ||
                     walk->out->records - walk->out->sealed >= SEAL_EVERY;
    if (link->seal_due)
        link->seal = seal_check(&walk->out->key, entry->line);
}

static bool read_link(struct walk *walk, struct chain_link *link)
{
    struct entry entry;
    struct span line;

    int result = reader_next(walk->reader, &line);
    if (result <= 0) {
        walk->failure = result;
        return false;
    }
    *link = (struct chain_link){.is_record = entry_parse(line, &entry)};
    chain_hash(line.start, line.length, &link->hash);
    if (!link->is_record)
        return true;

    struct span prev = entry_get(&entry, "prev");
    if (prev.length == DIGEST_LENGTH + 2)
        memcpy(link->prev.hex, prev.start + 1, DIGEST_LENGTH);
    link->seq = (uint64_t)entry.seq;
    link->starts = entry_is(&entry, "op", "start");
    link->ends = entry_is(&entry, "op", "end");
    if (walk->reader->line_number == 1) {
        entry_notice_format(&entry, walk->path);
        walk->out->is_signed = seal_read_key(entry_get(&entry, "public_key"), &walk->out->key);
    }
    if (walk->out->is_signed)
        read_seal(walk, &entry, link);
    return true;
}

__attribute__((format(printf, 4, 5))) static void blame(struct walk *walk, uint64_t line,
                                                        const char *change, const char *format, ...)
{
    va_list arguments;

    walk->out->integrity = LOG_ALTERED;
    walk->out->line = walk->out->last_line = line;
    walk->out->change = change;
    va_start(arguments, format);
    vsnprintf(walk->out->detail, sizeof walk->out->detail, format, arguments);
    va_end(arguments);
}

static void blame_line(struct walk *walk, uint64_t line, const char *change)
{
    blame(walk, line, change, "line %" PRIu64 " was %s", line, change);
}

/* The records that belong at `line` are either further down or gone. */
static void explain_gap(struct walk *walk, uint64_t line, uint64_t found, struct chain_link next)
{
    uint64_t wanted = walk->out->records;

    for (bool more = next.is_record; more; more = read_link(walk, &next)) {
        if (next.is_record && next.seq == wanted) {
            blame(walk, line, "reordered",
                  "line %" PRIu64 " is out of order: line %" PRIu64 " belongs there", line,
                  walk->reader->line_number);
            return;
        }
    }
    if (found - wanted == 1)
        blame(walk, line, "dropped",
              "a record was dropped before line %" PRIu64 " (seq %" PRIu64 ")", line, wanted);
    else
        blame(walk, line, "dropped",
              "%" PRIu64 " records were dropped before line %" PRIu64 " (seq %" PRIu64
              " to %" PRIu64 ")",
              found - wanted, line, wanted, found - 1);
}

/* A link that fails accuses two lines. The line after them tells which, by what it vouches for. */
static void explain(struct walk *walk, const struct chain_link *link)
{
    uint64_t line = walk->reader->line_number;
    uint64_t wanted = walk->out->records;
    struct chain_link next = {0};
    bool has_next = read_link(walk, &next);
    bool vouched = next.is_record && same(&next.prev, &link->hash);
    bool bypassed = next.is_record && next.seq == wanted && same(&next.prev, &walk->last.hash);
    bool swapped = link->is_record && link->seq == wanted + 1 && same(&link->prev, &next.hash);
    bool has_twin =
        link->is_record && link->seq + 1 == wanted && same(&link->prev, &walk->last.prev);

    if (bypassed && !swapped)
        blame_line(walk, line, "inserted");
    else if (!link->is_record && line == 1 && !next.is_record)
        blame(walk, line, "foreign", "this is not a sysgate log: line 1 is not a record");
    else if (!link->is_record)
        blame(walk, line, "edited", "line %" PRIu64 " was edited: it is not a record", line);
    else if (same(&link->prev, &walk->last.hash))
        blame_line(walk, line, "edited");
    else if (link->seq > wanted)
        explain_gap(walk, line, link->seq, next);
    else if (link->seq < wanted)
        blame_line(walk, has_twin && vouched ? line - 1 : line, "inserted");
    else if (line > 1 && !has_next)
        blame(walk, line - 1, "edited",
              "line %" PRIu64 " was edited, or else the link to it in "
              "the last line",
              line - 1);
    else
        blame_line(walk, line > 1 && (vouched || !next.is_record) ? line - 1 : line, "edited");
}

static bool follows(const struct walk *walk, const struct chain_link *link)
{
    return link->is_record && link->seq == walk->out->records && link->starts == (link->seq == 0) &&
           same(&link->prev, &walk->last.hash);
}

static bool has_expected_key(const struct walk *walk)
{
    const struct public_key *key = walk->expected.key;

    return !key || (walk->out->is_signed && memcmp(key, &walk->out->key, sizeof *key) == 0);
}

/* Where the chain was made whole again, all that is known is that it was after the last seal. */
static void blame_unsealed(struct walk *walk, uint64_t line, enum seal seal)
{
    const char *change = seal == SEAL_ABSENT ? "stripped" : "forged";
    const char *fault = seal == SEAL_ABSENT ? "is missing" : "is false";
    uint64_t first = walk->out->sealed + 1;

    if (first == line)
        blame(walk, line, change, "line %" PRIu64 " was changed: its signature %s", line, fault);
    else
        blame(walk, first, change,
              "something from line %" PRIu64 " to line %" PRIu64
              " was changed, and the chain redone: the signature that ends them %s",
              first, line, fault);
    walk->out->last_line = line;
}

/* The line is well chained but badly signed. If the next does not link to it, it alone is at fault.
 */
static void explain_seal(struct walk *walk, const struct chain_link *link)
{
    uint64_t line = walk->reader->line_number;
    struct key_hex named = key_in_hex(&walk->out->key);
    struct chain_link next = {0};

    read_link(walk, &next);
    if (next.is_record && next.seq == link->seq && same(&next.prev, &link->prev))
        blame_line(walk, line, "inserted");
    else if (next.is_record && next.seq == link->seq + 1 && !same(&next.prev, &link->hash) &&
             link->seal != SEAL_TRUE)
        blame_line(walk, line, "edited");
    else if (!walk->out->is_signed)
        blame(walk, line, "unsigned",
              "line 1 names no key: the log was never signed, or its signatures were stripped");
    else if (!has_expected_key(walk))
        blame(walk, line, "key", "line 1 names another key, %s", named.text);
    else
        blame_unsealed(walk, line, link->seal);
}

static void blame_addition(struct walk *walk, uint64_t line)
{
    blame(walk, line, "inserted", "line %" PRIu64 " was added after the end record", line);
}

static void judge_ending(struct walk *walk)
{
    const char *digest = walk->expected.digest;
    struct verification *out = walk->out;
    enum tail tail = reader_tail(walk->reader);

    if (tail != TAIL_NONE && walk->last.ends) {
        blame_addition(walk, out->records + 1);
    } else if (tail == TAIL_FOREIGN && out->records == 0) {
        blame(walk, 1, "foreign", "this is not a sysgate log: line 1 is not a record");
    } else if (tail == TAIL_FOREIGN) {
        blame_line(walk, out->records + 1, "inserted");
    } else if (digest && strcasecmp(digest, out->digest.hex) != 0) {
        blame(walk, out->records, "digest",
              "the last line, %" PRIu64 ", does not have that digest: %s", out->records,
              walk->last.ends ? "the log was rewritten, or is another run's"
                              : "there is no end record, so the tail may be cut");
    } else {
        out->integrity = walk->last.ends ? LOG_INTACT : LOG_UNFINISHED;
        out->torn = tail == TAIL_TORN;
    }
}

int verify_log(struct reader *reader, const char *path, const struct expected_seal *expected,
               struct verification *out)
{
    struct walk walk = {.reader = reader, .path = path, .last.hash = chain_start(), .out = out};

    if (expected)
        walk.expected = *expected;
    *out = (struct verification){.digest = walk.last.hash};
    for (struct chain_link link; !out->change && read_link(&walk, &link);) {
        if (walk.last.ends) {
            blame_addition(&walk, reader->line_number);
        } else if (!follows(&walk, &link)) {
            explain(&walk, &link);
        } else if (!has_expected_key(&walk) || (link.seal_due && link.seal != SEAL_TRUE)) {
            explain_seal(&walk, &link);
        } else {
            walk.last = link;
            out->digest = link.hash;
            out->records++;
            if (link.seal_due)
                out->sealed = out->records;
        }
    }
    if (!out->change)
        judge_ending(&walk);
    return walk.failure;
}
