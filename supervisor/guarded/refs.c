/* The commits that a repository's refs name. Whatever is not plainly an id is passed over. */
#include "supervisor/guarded/refs.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>

#include "base/text.h"
#include "supervisor/guarded/reader.h"
#include "supervisor/guarded/version.h"
#include "supervisor/resolve/resolved_path.h"

enum {
    DEEPEST_REF = 32,
    SHA1_DIGITS = 40,
    SHA256_DIGITS = 64,
};

struct ref_ids {
    struct buffer *out;
    size_t count;
};

static void add_id(struct ref_ids *listing, const char *text)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");

    if ((digits != SHA1_DIGITS && digits != SHA256_DIGITS) || listing->count++ >= MOST_REFS)
        return;
    for (size_t i = 0; i < digits; i++)
        buffer_add_byte(listing->out, (char)tolower(text[i]));
    buffer_add_byte(listing->out, '\n');
}

static void add_table(struct ref_ids *listing, const struct buffer *table)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;
    struct field id;

    message_add_text(&job, JOB_REFTABLE);
    message_add(&job, buffer_text(table), table->length);
    if (reader_ask(&job, -1, &reply) < 0)
        return;
    for (size_t at = 0; message_next(&reply, &at, &id);)
        add_id(listing, id.data);
}

static void add_file(struct ref_ids *listing, int folder, const char *name)
{
    AUTO_VERSION struct version file = {0};

    if (version_read_at(folder, name, &file) < 0 || !S_ISREG(file.mode))
        return;
    if (text_after(buffer_text(&file.bytes), "REFT")) {
        add_table(listing, &file.bytes);
        return;
    }
    for (const char *line = buffer_text(&file.bytes); line; line = strchr(line, '\n'))
        add_id(listing, line += *line == '\n');
}

/* Reads the files beneath the folder whose names match, down to `depth` folders further. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static void add_folder(struct ref_ids *listing, int parent, const char *name, const char *pattern,
                       int depth)
{
    int fd = open_resolving(parent, name, O_RDONLY | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    AUTO_CLOSEDIR DIR *entries = fd < 0 ? NULL : fdopendir(fd);

    for (const struct dirent *entry;
         entries && listing->count < MOST_REFS && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        if (entry->d_type != DT_DIR && fnmatch(pattern, entry->d_name, 0) == 0)
            add_file(listing, fd, entry->d_name);
        if (entry->d_type != DT_REG && depth > 0)
            add_folder(listing, fd, entry->d_name, pattern, depth - 1);
    }
}

void refs_list(int folder, struct buffer *out)
{
    struct ref_ids listing = {out, 0};

    add_file(&listing, folder, "HEAD");
    add_folder(&listing, folder, "worktrees", "HEAD", 1);
    add_folder(&listing, folder, "refs", "*", DEEPEST_REF);
    add_folder(&listing, folder, "reftable", "*.ref", 0);
    add_file(&listing, folder, "packed-refs");
}
