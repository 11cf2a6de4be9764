/* A run's store: the journal of its ledger, and the saved contents beside that. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/span.h"
#include "undo/store/gaps.h"
#include "undo/store/ledger.h"

#define UNDO_FOLDER "undo"
#define JOURNAL_NAME "journal.jsonl"
#define KEPT_NAME "left" /* the contents that steps left, one after another */

struct journal;

/* A last look for what other programs did, as the end of a run is taken down. */
struct journal_review {
    /* For each slot that can be reached, once its `after` is filled in. `folder` holds it. */
    void (*slot)(struct journal *journal, struct slot *slot, int folder);
    void (*rest)(struct journal *journal);
};

struct journal {
    struct ledger ledger;
    int folder; /* -1 if the run has no store */
    int fd;
    struct buffer unwritten;
    off_t length; /* of the lines that count */
    bool goes_on; /* another part may follow at once */
    /* While a run is being followed; see outsiders.h. */
    struct outsiders *outsiders;
    const struct journal_review *review;
};

void journal_init(struct journal *journal);
void journal_close(struct journal *journal);
/* Lets another process have the store. The ledger can still be read. */
void journal_unlock(struct journal *journal);

/* Makes the store in a run's folder, and locks it. */
int journal_create(struct journal *journal, const char *run_folder);
/* Opens the store in a run's folder, if there is one. With `locking`, -EBUSY if it is in use. */
int journal_attach(struct journal *journal, const char *run_folder, bool locking,
                   struct error *error);
/* The same, and reads it: all of it, or its first part. */
int journal_open(struct journal *journal, const char *run_folder, bool locking,
                 struct error *error);

/* Reads the part that begins at `offset`. With `sealing`, the journal can then be written to. */
int journal_open_part(struct journal *journal, const char *run_folder, off_t offset, bool sealing,
                      struct error *error);
/* False if the line is no note. Either way, note_free() must follow. */
bool note_decode(struct span line, struct note *note);
void note_free(struct note *note);

/* Applies the note to the ledger, and frees its strings. It is written by the next flush. */
bool journal_note(struct journal *journal, struct note note);
/* Once this returns 0 the notes survive the process. After a failure it may be tried again. */
int journal_flush(struct journal *journal);

/* The path of an item's content, from the journal's folder. */
struct content_name {
    char text[72];
};

struct content_name journal_content_name(const struct item *item);
/*
 * Opens what was saved of a file; -EBADMSG if that is no longer as it was saved, and -ENOKEY if it
 * has a gap that cannot be filled.
 */
int journal_open_content(const struct journal *journal, const struct item *item);
/* The same, and adds to `filling` what it has put in the gaps. */
int journal_open_filled(const struct journal *journal, const struct item *item,
                        struct gap_filling *filling);
/* Opens what a step left; -ENOENT if that was not kept. */
int journal_open_kept(const struct journal *journal, const struct storage *kept);
/* Copies `from` into the store as the item's content. Returns its size. */
int64_t journal_copy_content(const struct journal *journal, const struct item *item, int from);
/* The same in place of a linked content, so that nothing done to the file can reach the store. */
int64_t journal_detach_content(const struct journal *journal, const struct item *item, int from);
