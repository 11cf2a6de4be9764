/* The masked copies that a run has been given. */
#include "supervisor/masked/copies.h"

#include <fnmatch.h>
#include <sha1.h>
#include <sodium.h>

#include "audit/shell_command.h"
#include "base/file.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/masks.h"
#include "rules/secret_advice.h"
#include "supervisor/gate/denials.h"
#include "supervisor/gate/settle.h"
#include "supervisor/gate/tell.h"
#include "supervisor/limits/output.h"

enum {
    MOST_COPIES = 10000,
    MOST_NAMED = 5,
};

/* Adds the path, as a folder of objects has it, of the blob that git would make of the copy. */
static void note_blob(struct masks *masks, const char *path, const struct buffer *copy)
{
    AUTO_FREE char *header = must_format("blob %zu", copy->length);
    uint8_t digest[SHA1_DIGEST_LENGTH];
    char hex[2 * sizeof digest + 1];
    SHA1_CTX hash;

    SHA1Init(&hash);
    SHA1Update(&hash, (const uint8_t *)header, strlen(header) + 1);
    SHA1Update(&hash, (const uint8_t *)buffer_text(copy), copy->length);
    SHA1Final(digest, &hash);
    sodium_bin2hex(hex, sizeof hex, digest, sizeof digest);

    AUTO_FREE char *name = must_format("%.2s/%s", hex, hex + 2);
    *(const char **)map_add(&masks->blob_names, name, strlen(name)) = path;
}

/* Returns whether a notice is due. */
static bool note(struct masks *masks, struct shown_file file, const struct sight *sight,
                 bool is_listed)
{
    HOLD(&masks->lock);

    if (masks->blob_names.count >= MOST_COPIES || masks->shown_paths.count >= MOST_COPIES)
        return false;

    bool *was_shown = map_add(&masks->shown_paths, file.path, strlen(file.path) + 1);
    file.path = map_key(&masks->shown_paths, was_shown);
    note_blob(masks, file.path, &sight->copy);
    if (*was_shown || !is_listed || masks->shown_count == MOST_MASKS_LISTED)
        return false;
    *was_shown = true;
    masks->shown[masks->shown_count++] = file;
    return file.hides_all;
}

static char *shown_path(const struct gate *gate, const char *path)
{
    AUTO_FREE char *masked = gate_masked(gate, path);

    return denials_shorten(masked);
}

/* No rule takes the mask off such a file. */
static bool is_bound(const struct gate *gate, const char *path)
{
    const struct statement *mask =
        policy_judge_path(gate->policy, KIND_READ, &(struct path_subject){.path = path}).cover.mask;

    return mask && mask->marks & MARK_BOUND;
}

static void add_remedy(struct buffer *out, const struct gate *gate, const char *path)
{
    AUTO_FREE char *masked = gate_masked(gate, path);
    AUTO_BUFFER struct buffer pattern = {0};

    policy_path_pattern(gate->policy, masked, &pattern);
    policy_remedy(gate->policy, &(struct ruling){.kind = KIND_READ}, KIND_READ,
                  buffer_text(&pattern), out);
}

/*
 * A shell runs a blank file, and an agent looks into it as it starts. Any other program may show or
 * copy it, and must not seem to have had the real one.
 */
static bool expects_blank(const struct thread *thread)
{
    const struct label *label = thread->label;

    return shell_is_named(path_base_name(thread->exe)) || (label && label->opens && !label->under);
}

void copies_note(const struct inquiry *inquiry, const char *path, const char *format,
                 const char *rule, const struct sight *sight)
{
    const struct gate *gate = inquiry->gate;
    bool is_blank = text_equal(format, MASK_FORMAT_BLANK);
    const struct shown_file file = {path, rule, is_blank || mask_format_hides_all(format)};
    bool is_listed = !sight->is_all_bound && !(is_blank && expects_blank(inquiry->thread));

    if (!note(gate->masks, file, sight, is_listed) || !denials_are_noticed())
        return;

    AUTO_FREE char *shown = shown_path(gate, path);
    AUTO_BUFFER struct buffer line = {0};
    buffer_format(&line, "masked %s %s (%s) for %s; ", is_blank ? "all of" : "the values in", shown,
                  rule, path_base_name(inquiry->thread->exe));
    if (advice_bind_file(&line, path, shown))
        buffer_add_text(&line, "; ");
    if (is_bound(gate, path)) {
        buffer_add_text(&line, "those that are bound work");
    } else {
        buffer_format(&line, "to give the real %s: ", is_blank ? "file" : "ones");
        add_remedy(&line, gate, path);
    }

    AUTO_FREE char *filtered = output_filtered(buffer_text(&line));
    if (tell_process(inquiry->thread->pid, inquiry->thread->label, filtered) != TOLD) {
        say("%s", filtered);
        return;
    }
    HOLD(&gate->masks->lock);
    string_list_add(&gate->masks->told_apart, filtered);
}

void copies_repeat_notices(const struct gate *gate)
{
    HOLD(&gate->masks->lock);

    FOR_EACH_STRING(notice, &gate->masks->told_apart)
        say("%s", notice);
}

/* A filter may encrypt a file on its way in, and then the blob's name gives nothing away. */
bool copies_would_be_committed(const struct thread *thread)
{
    static const char storing[] = "@(add|stage|commit|stash|update-index)";
    AUTO_BUFFER struct buffer arguments = {0};
    bool is_value = true;
    AS_SUPERVISOR;

    if (!text_equal(path_base_name(thread->exe), "git") ||
        file_read(thread->proc, "cmdline", &arguments) < 0)
        return false;
    FOR_EACH_STRING(word, &arguments) {
        if (!is_value && *word != '-')
            return fnmatch(storing, word, FNM_EXTMATCH) == 0;
        is_value = fnmatch("@(-[cC]|--git-dir|--work-tree)", word, FNM_EXTMATCH) == 0;
    }
    return false;
}

const char *copies_stored_at(struct masks *masks, const char *path)
{
    const size_t name_length = 2 * SHA1_DIGEST_LENGTH + 1;
    size_t length = strlen(path);

    if (length <= name_length || path[length - name_length + 2] != '/')
        return NULL;

    HOLD(&masks->lock);
    const char *const *source =
        map_find(&masks->blob_names, path + length - name_length, name_length);
    return source ? *source : NULL;
}

void copies_summarize(const struct gate *gate)
{
    struct masks *masks = gate->masks;
    AUTO_BUFFER struct buffer line = {0};
    const char *first = NULL;
    size_t count = 0;
    HOLD(&masks->lock);

    for (size_t i = 0; i < masks->shown_count; i++) {
        if (masks->shown[i].hides_all || is_bound(gate, masks->shown[i].path) ||
            count++ >= MOST_NAMED)
            continue;

        AUTO_FREE char *shown = shown_path(gate, masks->shown[i].path);
        buffer_format(&line, "%s%s", first ? ", " : "", shown);
        first = first ?: masks->shown[i].path;
    }
    if (!first)
        return;
    if (count > MOST_NAMED)
        buffer_format(&line, " and %zu more", count - MOST_NAMED);

    AUTO_FREE char *shown = shown_path(gate, first);
    buffer_add_text(&line, " (");
    if (advice_bind_file(&line, first, shown))
        buffer_add_text(&line, "; ");
    buffer_format(&line, "to give %s: ", count > 1 ? "one file's" : "them");
    add_remedy(&line, gate, first);
    say("masked the credentials in %s)", buffer_text(&line));
}

void copies_add_to_result(struct buffer *out, const struct gate *gate)
{
    struct masks *masks = gate->masks;
    HOLD(&masks->lock);

    json_begin_array(out, "masked");
    for (size_t i = 0; i < masks->shown_count; i++) {
        AUTO_FREE char *path = gate_masked(gate, masks->shown[i].path);
        AUTO_BUFFER struct buffer remedy = {0};

        add_remedy(&remedy, gate, masks->shown[i].path);
        json_begin_object(out, NULL);
        json_add_text(out, "path", path);
        json_add_text(out, "rule", masks->shown[i].rule);
        json_add_text(out, "remedy",
                      is_bound(gate, masks->shown[i].path) ? NULL : buffer_text(&remedy));
        json_end_object(out);
    }
    json_end_array(out);
}
