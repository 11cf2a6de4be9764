/* Takes the secrets out of a patch, and cuts it to size. */
#include "tools/report/page_patch.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "audit/credential/bytes.h"
#include "base/array.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "tools/report/places.h"

enum {
    MOST_LINES = 2000,
    MOST_BYTES = 200 << 10,
    MOST_MASKED_PATHS = 10000,
    LOOK_AHEAD = 4096,
};

/* Besides those that a finding takes for secrets. A run can write one without ever reading it. */
static const char *const secret_names[] = {
    "?*.env", ".envrc",  ".flaskenv", ".dev.vars",        ".netrc",
    ".npmrc", ".pypirc", "*.key",     ".git-credentials",
};

/* A key in PEM form has no patch to begin with. */
static const char *const key_marks[] = {"PuTTY-User-Key-File-", "AGE-SECRET-KEY-1"};

void patch_filter_note(struct patch_filter *filter, const struct event *event)
{
    bool unreadable = event->reads && event->would_stop;

    filter->masked_paths.value_size = 1;
    if ((unreadable || event_flag(event, "would_mask") || event_flag(event, "masked")) &&
        filter->masked_paths.count < MOST_MASKED_PATHS)
        map_add(&filter->masked_paths, event_subject(event), event->subject.length);
}

void patch_filter_free(struct patch_filter *filter)
{
    mask_free(&filter->mask);
    map_free(&filter->masked_paths);
}

bool patch_filter_hides(const struct patch_filter *filter, const struct report *report,
                        const char *path)
{
    if (!path)
        return false;
    for (size_t i = 0; i < COUNT_OF(secret_names); i++)
        if (fnmatch(secret_names[i], path_base_name(path), 0) == 0)
            return true;
    return place_secret(report, path).place || map_find(&filter->masked_paths, path, strlen(path));
}

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + (*line != '\0');
}

static bool holds_key(struct span hunks)
{
    for (size_t i = 0; i < COUNT_OF(key_marks); i++)
        if (memmem(hunks.start, hunks.length, key_marks[i], strlen(key_marks[i])))
            return true;
    return false;
}

/* For each byte, whether it is a credential's. The finders see the lines without their signs. */
static bool *find_credentials(struct span hunks)
{
    AUTO_FREE char *text = must_copy_bytes(hunks.start, hunks.length);
    bool *hidden = must_allocate(hunks.length + 2, sizeof *hidden);

    for (size_t at = 0, end; at < hunks.length; at = end) {
        end = (size_t)(next_line(text + at) - text);
        text[at] = '\n';
    }
    credential_find((struct span){text, hunks.length + 1}, NULL, NULL, hidden);
    return hidden;
}

/* Signs, line breaks and the hunks' own headings stay, so that the line numbers hold. */
static void add_masked(struct buffer *out, struct span hunks, size_t length)
{
    AUTO_FREE bool *hidden = find_credentials(hunks);
    const char *line = hunks.start;
    bool masking = false;

    for (size_t i = 0; i < length; i++) {
        const char *at = hunks.start + i;
        bool hides = hidden[i] && at > line && *at != '\n' && *line != '@';

        if (!hides)
            buffer_add_byte(out, *at);
        else if (!masking)
            buffer_add_text(out, MASK_TEXT);
        masking = hides;
        line = *at == '\n' ? at + 1 : line;
    }
}

struct measures {
    int64_t added, removed, left_out;
    const char *cut; /* the end of the whole lines that fit */
};

static struct measures measure(const char *hunks, size_t room)
{
    struct measures found = {.cut = hunks};
    size_t count = 0;

    for (const char *line = hunks, *next; *line; line = next) {
        next = next_line(line);
        found.added += *line == '+';
        found.removed += *line == '-';
        if (++count <= MOST_LINES && (size_t)(next - hunks) <= MIN(room, MOST_BYTES))
            found.cut = next;
        else
            found.left_out++;
    }
    return found;
}

/* A file that became a link, or the reverse, has two entries, each with a header of its own. */
static void add_hunks(struct buffer *out, const char *patch)
{
    bool in_header = true;

    for (const char *line = patch, *next; *line; line = next) {
        next = next_line(line);
        in_header = text_after(line, "diff ") || (in_header && *line != '@');
        if (!in_header)
            buffer_add(out, line, (size_t)(next - line));
    }
}

void patch_filter_add(const struct patch_filter *filter, const char *patch, size_t *room,
                      struct buffer *out)
{
    AUTO_BUFFER struct buffer bare = {.limit = strlen(patch) + 1};
    AUTO_BUFFER struct buffer scratch = {.limit = 2 * strlen(patch) + 1};
    AUTO_BUFFER struct buffer shown = {0};

    add_hunks(&bare, patch);
    if (!bare.length)
        return;

    const char *hunks = mask_text(&filter->mask, bare.data, &scratch);
    struct measures found = measure(hunks, *room);
    struct span kept = between(hunks, found.cut);
    /* What follows the cut may be what shows a value before it to be a credential. */
    struct span searched = {hunks, strnlen(hunks, kept.length ? kept.length + LOOK_AHEAD : 0)};

    json_add_integer(out, "added", found.added);
    json_add_integer(out, "removed", found.removed);
    if (holds_key(searched)) {
        json_add_text(out, "no_patch", "it holds a private key");
        return;
    }
    add_masked(&shown, searched, kept.length);
    json_add_text(out, "patch", buffer_text(&shown));
    if (found.left_out)
        json_add_integer(out, "lines_left_out", found.left_out);
    *room -= kept.length;
}
