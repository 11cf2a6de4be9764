/*
 * Puts secrets back. Tools rewrite a file in their own style, so settings are matched by name and
 * not by line. The run chose all the text around each secret, so the result is read again: every
 * secret must still be found, in the same setting and for the same host, or nothing is restored.
 */
#include "helpers/secrets/restore.h"

#include "audit/credential.h"
#include "base/array.h"
#include "base/text.h"

enum {
    MOST_MARKS_TRIED = 64,
    LONGEST_NAME = 80,
};

struct edit {
    struct span old, new;
};

struct restoration {
    const struct listing *real;
    struct span shown;
    bool only_shown;
    bool *is_back; /* for each real setting */
    struct buffer *out;
};

static struct listing read_like(const struct listing *real, struct span text)
{
    return listing_of(real->syntax->format, text, real->withheld);
}

static struct span span_of(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->length};
}

/* The same stretch of the copy. Both are measured from the end, which a byte order mark is not at.
 */
static struct span as_shown(const struct restoration *work, struct span real)
{
    return (struct span){span_end(work->shown) - (span_end(work->real->text) - real.start),
                         real.length};
}

static char *object(const struct listed_setting *setting, const char *problem)
{
    struct span name = setting->name;
    bool has_name = name.length && name.length <= LONGEST_NAME &&
                    is_made_of(name, is_name_byte, "/:") && !credential_is_value(name);

    return has_name
               ? must_format("the real value of %.*s %s", (int)name.length, name.start, problem)
               : must_format("a secret in it %s", problem);
}

static bool is_placeholder(struct span value)
{
    if (span_starts(value, PLACEHOLDER_WORD))
        value = between(value.start + strlen(PLACEHOLDER_WORD), span_end(value));
    else if (!value.length)
        return false;
    while (value.length && span_end(value)[-1] == PLACEHOLDER_FILL)
        value.length--;
    return !value.length;
}

static bool has_same_name(const struct listed_setting *a, const struct listed_setting *b)
{
    return a->type == b->type && same_text(unquoted(a->name), unquoted(b->name));
}

static bool are_remotes(const struct listed_setting *a, const struct listed_setting *b)
{
    return span_starts(a->section, "[remote ") && span_starts(b->section, "[remote ");
}

enum strictness {
    LIKE_EXACTLY,
    LIKE_LOOSELY, /* in a remote that was renamed, or with the placeholder of another file */
};

static bool stands_for(const struct listed_setting *found, const struct listed_setting *shown,
                       enum strictness likeness)
{
    struct span value = unquoted(found->value), wanted = unquoted(shown->value);

    if (!has_same_name(found, shown))
        return false;
    if (!same_text(found->section, shown->section))
        return likeness == LIKE_LOOSELY && are_remotes(found, shown) && same_text(value, wanted);
    return same_text(value, wanted) ||
           (likeness == LIKE_LOOSELY && is_placeholder(value) && is_placeholder(wanted));
}

static const struct listed_setting *setting_within(const struct listing *listing, struct span whole,
                                                   enum setting_type type)
{
    for (size_t i = 0; i < listing->setting_count; i++) {
        const struct listed_setting *setting = &listing->settings[i];

        if (setting->type == type && setting->whole.start >= whole.start &&
            setting->whole.start < span_end(whole))
            return setting;
    }
    return NULL;
}

/* A setting that is untouched comes back byte for byte, without the spaces that padded it. */
static struct edit edit_for(const struct restoration *work, const struct listing *edited,
                            const struct listed_setting *real, const struct listed_setting *shown,
                            const struct listed_setting *found)
{
    struct span whole = as_shown(work, real->whole);
    size_t before = (size_t)(shown->whole.start - whole.start);

    if (before <= (size_t)(found->whole.start - edited->text.start)) {
        struct span there = {found->whole.start - before, whole.length};

        if (there.length <= (size_t)(span_end(edited->text) - there.start) &&
            same_text(there, whole))
            return (struct edit){there, real->whole};
    }
    return (struct edit){found->value, real->value};
}

static bool has_section(const struct listing *listing, struct span section)
{
    for (size_t i = 0; i < listing->setting_count; i++)
        if (same_text(listing->settings[i].section, section))
            return true;
    return false;
}

static bool is_same_or_renamed(const struct listing *before, struct span old,
                               const struct listing *after, struct span new)
{
    return same_text(old, new) || (!has_section(after, old) && !has_section(before, new));
}

static void match_settings(struct restoration *work, const struct listing *shown,
                           const struct listing *edited, enum strictness likeness,
                           struct edit *edits)
{
    for (size_t i = 0; i < work->real->setting_count; i++) {
        const struct listed_setting *real = &work->real->settings[i];
        const struct listed_setting *seen =
            real->has_secret && !real->is_left_out && !work->is_back[i]
                ? setting_within(shown, as_shown(work, real->whole), real->type)
                : NULL;

        for (size_t j = 0; seen && !work->is_back[i] && j < edited->setting_count; j++) {
            if (edits[j].old.start || !stands_for(&edited->settings[j], seen, likeness) ||
                !is_same_or_renamed(shown, seen->section, edited, edited->settings[j].section))
                continue;
            edits[j] = edit_for(work, edited, real, seen, &edited->settings[j]);
            work->is_back[i] = true;
        }
    }
}

/* `echo "$(grep KEY .env)" >> .env` would put a placeholder in force after the real value. */
static char *find_shadow(const struct restoration *work, const struct listing *edited,
                         const struct edit *edits)
{
    for (size_t j = 0; j < edited->setting_count; j++) {
        const struct listed_setting *found = &edited->settings[j];

        if (edits[j].old.start || !is_placeholder(unquoted(found->value)))
            continue;
        for (size_t i = 0; i < work->real->setting_count; i++)
            if (work->real->settings[i].has_secret &&
                has_same_name(&work->real->settings[i], found))
                return object(found, "would give way to a placeholder");
    }
    return NULL;
}

/* The secrets whose settings the run could see. */
static char *restore_visible(struct restoration *work, struct span text)
{
    AUTO_LISTING struct listing shown = read_like(work->real, work->shown);
    AUTO_LISTING struct listing edited = read_like(work->real, text);
    AUTO_FREE struct edit *edits = must_allocate(edited.setting_count + 1, sizeof *edits);
    const char *done = text.start;

    if (edited.problem)
        return must_format("its secrets cannot be put back, as %s", edited.problem);
    match_settings(work, &shown, &edited, LIKE_EXACTLY, edits);
    match_settings(work, &shown, &edited, LIKE_LOOSELY, edits);
    for (const struct edit *edit = edits; edit < edits + edited.setting_count; edit++) {
        if (!edit->old.start || edit->old.start < done)
            continue;
        buffer_add(work->out, done, (size_t)(edit->old.start - done));
        buffer_add(work->out, edit->new.start, edit->new.length);
        done = span_end(edit->old);
    }
    buffer_add(work->out, done, (size_t)(span_end(text) - done));
    return work->real->syntax->is_all_secret ? find_shadow(work, &edited, edits) : NULL;
}

static size_t count_secret_bytes(const struct listing *listing,
                                 const struct listed_setting *setting)
{
    size_t count = 0;

    for (size_t i = 0; i < listing->secret_count; i++)
        if (&listing->settings[listing->secrets[i].setting] == setting)
            count += listing->secrets[i].text.length;
    return count;
}

/* Whether the setting is in the listing, with as much of it kept secret. */
static bool holds(const struct listing *listing, const struct listing *real_listing,
                  const struct listed_setting *real)
{
    for (size_t i = 0; !listing->problem && i < listing->setting_count; i++) {
        const struct listed_setting *found = &listing->settings[i];

        if (has_same_name(found, real) &&
            same_text(unquoted(found->value), unquoted(real->value)) &&
            (same_text(found->section, real->section) || are_remotes(found, real)) &&
            found->is_left_out == real->is_left_out)
            return count_secret_bytes(listing, found) == count_secret_bytes(real_listing, real);
    }
    return false;
}

/* Keeps the edit if the setting then reads as it did. */
static bool try_edit(struct restoration *work, const struct listed_setting *real, struct edit edit)
{
    struct span text = span_of(work->out);
    struct buffer next = {0};

    buffer_add(&next, text.start, (size_t)(edit.old.start - text.start));
    buffer_add(&next, edit.new.start, edit.new.length);
    buffer_add(&next, span_end(edit.old), (size_t)(span_end(text) - span_end(edit.old)));

    AUTO_LISTING struct listing listing = read_like(work->real, span_of(&next));
    bool fits = holds(&listing, work->real, real);
    buffer_free(fits ? work->out : &next);
    if (fits)
        *work->out = next;
    return fits;
}

static bool try_marks(struct restoration *work, const struct listed_setting *real)
{
    struct span mark = as_shown(work, real->whole), rest = span_of(work->out);

    for (int tries = 0; tries < MOST_MARKS_TRIED; tries++) {
        const char *at = memmem(rest.start, rest.length, mark.start, mark.length);

        if (!at)
            break;
        rest = between(at + mark.length, span_end(rest));
        if (*rest.start != '#' &&
            try_edit(work, real, (struct edit){{at, mark.length}, real->whole}))
            return true;
    }
    return false;
}

/* On a line of its own after `at`, indented as it was, and under `heading` if that is given. */
static bool try_line(struct restoration *work, const struct listed_setting *real, const char *at,
                     struct span heading)
{
    const char *newline = strstr(buffer_text(work->out), "\r\n") ? "\r\n" : "\n";
    bool starts_line = at == buffer_text(work->out) || at[-1] == '\n';
    const char *start = real->whole.start;
    AUTO_BUFFER struct buffer line = {0};

    while (start > work->real->text.start && is_one_of(start[-1], " \t"))
        start--;
    buffer_format(&line, "%s%.*s%s%.*s%s", starts_line ? "" : newline, (int)heading.length,
                  heading.start ?: "", heading.length ? newline : "",
                  (int)(span_end(real->whole) - start), start, starts_line ? newline : "");
    return try_edit(work, real, (struct edit){{at, 0}, span_of(&line)});
}

/* Whether it is back, or has no more place. npm and Yarn drop the comment that stood for it. */
static bool restore_left_out(struct restoration *work, size_t index)
{
    const struct listed_setting *real = &work->real->settings[index];
    const char *last = NULL;

    if ((work->is_back[index] = try_marks(work, real)) || work->only_shown)
        return true;

    AUTO_LISTING struct listing now = read_like(work->real, span_of(work->out));
    /* A bound secret is shown in its setting, which a tool may have written in its own style. */
    if (same_text(as_shown(work, real->whole), real->whole) && holds(&now, work->real, real))
        return work->is_back[index] = true;
    for (size_t i = 0; i < now.setting_count; i++) {
        const struct listed_setting *found = &now.settings[i];

        if (found->type == TYPE_COMMENT || !same_text(found->section, real->section))
            continue;
        /* The run has set it anew, unless this is a twin that has just been put back. */
        if (has_same_name(found, real) && !holds(work->real, &now, found))
            return false;
        last = line_end(span_end(found->whole));
    }
    return work->is_back[index] =
               (last && try_line(work, real, last, (struct span){0})) ||
               try_line(work, real,
                        real->section.length ? span_end(span_of(work->out)) : now.text.start,
                        work->real->syntax->has_headings ? real->section : (struct span){0});
}

static void add_host(struct buffer *out, struct span name, struct span host)
{
    buffer_format(out, "%.*s %.*s\n", (int)name.length, name.start ?: "", (int)host.length,
                  host.start ?: "");
}

/* Bazel has an option and its value in one word, and takes an address with no scheme. */
static bool names_host(const struct listed_setting *setting)
{
    return is_listed(setting->name, "url registry") || has_word(setting->name, "host") ||
           has_word(setting->name, "proxy") || span_starts(setting->value, "--remote_cache") ||
           span_starts(setting->value, "--remote_executor") ||
           span_starts(setting->value, "--remote_downloader") ||
           span_starts(setting->value, "--bes_backend");
}

/* Where a credential could be sent if its own name does not say. */
static void add_hosts(struct buffer *out, const struct listing *listing)
{
    for (size_t i = 0; i < listing->setting_count; i++) {
        const struct listed_setting *setting = &listing->settings[i];
        struct span rest = setting->type == TYPE_COMMENT ? (struct span){0} : setting->value;

        if (rest.length && !span_search(rest, "://") && names_host(setting)) {
            bool is_option = !setting->name.length && !span_find(rest, '=');

            add_host(out, setting->name,
                     is_option && i + 1 < listing->setting_count ? setting[1].value
                                                                 : unquoted(rest));
        }
        for (const char *mark; (mark = span_search(rest, "://"));) {
            const char *end = mark;

            while (end < span_end(rest) && !is_one_of(*end, BLANKS))
                end++;
            add_host(out, setting->name, host_in(between(mark, end)));
            rest = between(mark + strlen("://"), span_end(rest));
        }
    }
}

/* Whether other settings say where its secret goes. An env file's are for a program to choose. */
static bool follows_other_settings(const struct listing *listing,
                                   const struct listed_setting *setting)
{
    if (setting->type == TYPE_COMMENT || listing->syntax->is_all_secret ||
        host_named_by(listing, setting).length)
        return false;
    return setting->is_left_out || !(span_search(setting->value, "://") || names_host(setting));
}

static char *check_result(const struct restoration *work)
{
    const struct listing *real = work->real;
    AUTO_LISTING struct listing result = read_like(real, span_of(work->out));
    AUTO_BUFFER struct buffer before = {0}, after = {0};

    add_hosts(&before, real);
    add_hosts(&after, &result);
    for (size_t i = 0; i < real->setting_count; i++) {
        const struct listed_setting *setting = &real->settings[i];

        if (!work->is_back[i] && setting->has_secret && real->syntax->is_all_secret &&
            !work->only_shown)
            return object(setting, "would be lost");
        if (work->is_back[i] && !holds(&result, real, setting))
            return object(setting, "would be read as something else");
        if (work->is_back[i] && follows_other_settings(real, setting) &&
            !same_text(span_of(&before), span_of(&after)))
            return object(setting, "could be sent to another host");
    }
    return NULL;
}

char *restore_secrets(const struct listing *real, struct span shown, struct span edited,
                      bool only_shown, struct buffer *out)
{
    AUTO_FREE bool *is_back = must_allocate(real->setting_count + 1, sizeof *is_back);
    struct restoration work = {real, shown, only_shown, is_back, out};
    char *problem = restore_visible(&work, edited);

    for (size_t i = 0; !problem && i < real->setting_count; i++)
        if (real->settings[i].is_left_out && !restore_left_out(&work, i))
            problem = object(&real->settings[i], "would be lost");
    return problem ?: check_result(&work);
}
