/*
 * Takes what tightens from a sysgate.ini that nobody has trusted.
 *
 * It is a stranger's bytes. So the reader parses it, it reaches no file outside its folder and no
 * secret variable, and no message quotes it. Each line is first tried by itself, and one that fails
 * is skipped, so that a fault neither stops the run nor takes the other lines with it.
 */
#include <fcntl.h>
#include <strings.h>

#include "base/array.h"
#include "base/file.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "helpers/exchange.h"
#include "helpers/reader/client.h"
#include "rules/load/limits.h"
#include "rules/load/listing.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"
#include "rules/match/compiled.h"
#include "rules/under.h"

/* For one sysgate.ini with all that it includes. */
enum {
    MOST_BYTES = 1 << 20,
    MOST_FILES = 32,
    MOST_LINES = 5000,
    MOST_NAMES = 200000, /* that its patterns expand to */
    LONGEST_VALUE = 1024,
};

struct sifting {
    struct loader *loader;
    const char *folder;
    struct buffer paths; /* real ones, of the files read or yet to be read */
    size_t file_count, bytes, lines, names;
    struct reading reading;
    char *first_fault; /* "FILE:LINE" */
    size_t fault_count;
};

static void sifting_free(struct sifting *sifting)
{
    buffer_free(&sifting->paths);
    free(sifting->first_fault);
}

static void note_fault(struct sifting *sifting, unsigned line)
{
    const char *name = sifting->loader->ruleset->sources[sifting->reading.source].name;

    if (!sifting->fault_count++)
        sifting->first_fault = must_format("%s:%u", name, line);
}

/* Whether the path leads to a regular file in the folder, which is then read in its turn. */
static bool queue_file(struct sifting *sifting, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat file;

    if (!real || !path_beneath(real, sifting->folder) || lstat(real, &file) < 0 ||
        !S_ISREG(file.st_mode) || access(real, R_OK) < 0)
        return false;
    FOR_EACH_STRING(known, &sifting->paths)
        if (text_equal(known, real))
            return true;
    string_list_add(&sifting->paths, real);
    sifting->file_count++;
    return true;
}

/* A variable's value would show in the log, and a deny that matched it would confirm a guess. */
static bool names_only_places(const char *value)
{
    static const char *const places[] = {"HOME}", "TMPDIR}", "XDG_", ":uid"};

    for (const char *at = value; (at = strstr(at, "${"));) {
        bool known = false;

        at += strlen("${");
        for (size_t i = 0; i < COUNT_OF(places); i++)
            known |= text_after(at, places[i]) != NULL;
        if (!known)
            return false;
    }
    return true;
}

static bool is_plain(const struct ini_entry *entry)
{
    struct error ignored;

    return strlen(entry->value) <= LONGEST_VALUE && names_only_places(entry->value) &&
           value_check_characters(entry->value, strcasestr(entry->key, "command"), &ignored) == 0;
}

static bool take_include(struct sifting *sifting, const struct ini_entry *entry)
{
    const char *from = sifting->reading.path;
    AUTO_BUFFER struct buffer path = {0};
    struct value value = {0};
    struct error ignored;

    if (!is_plain(entry) || value_parse(entry->value, &(struct value_options){0}, &value, &ignored))
        return false;

    AUTO_FREE char *pattern = value.pattern;
    if (*pattern == '@')
        return true;
    if (*pattern != '/')
        buffer_add(&path, from, (size_t)(path_base_name(from) - from));
    return value_unescape(&path, pattern, &ignored) == 0 && queue_file(sifting, path.data);
}

static bool compiles(struct sifting *sifting, const struct ruleset *alone)
{
    struct policy *policy = NULL;
    struct error ignored;

    if (policy_compile(alone, &policy, &ignored) < 0)
        return false;
    sifting->names += under_size(policy);
    policy_free(policy);
    return true;
}

/*
 * The marks that would keep a denial from being noticed are taken off. A mask becomes a plain deny,
 * since its format could find fewer secrets than that of a mask of the user's.
 */
static bool take_rule(struct sifting *sifting, const struct ini_entry *entry)
{
    struct ruleset *set = sifting->loader->ruleset;
    size_t first = set->rule_count;
    int result = loader_take_entry(&sifting->reading, entry);

    for (size_t i = first; i < set->rule_count; i++) {
        struct statement *rule = &set->rules[i];

        if (rule->marks & MARK_MASKED) {
            rule->marks |= MARK_FILE;
            free(take_pointer(&rule->variable));
        }
        rule->marks &= MARK_FILE | MARK_REMOVABLE | MARK_FOREIGN | MARK_OUTSIDE | MARK_KEYS;
    }
    return result == 0;
}

/* What -r files and flags have set comes later, and so has the last word. */
static bool may_tighten(const struct loader *loader, struct origin earlier)
{
    return !earlier.line || earlier.source < loader->first_named_source ||
           earlier.source >= loader->first_base_source;
}

static void take_stricter_values(struct sifting *sifting, const struct ruleset *alone)
{
    const struct loader *loader = sifting->loader;
    struct ruleset *set = loader->ruleset;

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct statement *own = &set->defaults[kind];

        if (alone->defaults[kind].verdict > own->verdict &&
            may_tighten(loader, (struct origin){own->source, own->line})) {
            *own = alone->defaults[kind];
            own->source = sifting->reading.source;
        }
    }
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        int64_t value = alone->limits[limit];

        if (value && (!set->limits[limit] || value < set->limits[limit]) &&
            may_tighten(loader, set->limit_origins[limit])) {
            limit_set(set, limit, value);
            set->limit_origins[limit] =
                (struct origin){sifting->reading.source, alone->limit_origins[limit].line};
        }
    }
}

static bool is_section(const struct ini_entry *entry, const char *name)
{
    return strcasecmp(entry->section, name) == 0;
}

/* Returns false if the line is at fault. One that could widen is passed over unread. */
static bool sift_entry(struct sifting *sifting, const struct ini_entry *entry)
{
    bool objects = is_section(entry, "deny") || is_section(entry, "ask");
    bool sets_value = is_section(entry, "default") || is_section(entry, "limits");

    if (entry->key && !*entry->section && strcasecmp(entry->key, "include") == 0)
        return take_include(sifting, entry);
    /* A reason would put a stranger's words in sysgate's mouth. */
    if (entry->key && (!(objects || sets_value) || strcasecmp(entry->key, "reason") == 0))
        return true;

    struct error ignored;
    AUTO_LOADER struct loader trial = loader_for_trial(sifting->loader, &ignored);
    struct reading alone = {.loader = &trial, .source = loader_add_source(&trial, "", false)};
    struct ini_entry header = {
        .section = entry->section, .line = entry->line, .qualifier = entry->qualifier};

    sifting->lines++;
    if ((entry->qualifier && !names_only_places(entry->qualifier)) ||
        loader_take_entry(&alone, &header) < 0 ||
        (entry->key && (!is_plain(entry) || loader_take_entry(&alone, entry) < 0)))
        return false;
    if (objects)
        return compiles(sifting, trial.ruleset) && take_rule(sifting, &header) &&
               take_rule(sifting, entry);
    take_stricter_values(sifting, trial.ruleset);
    return true;
}

static bool is_too_large(const struct sifting *sifting)
{
    return sifting->bytes > MOST_BYTES || sifting->file_count > MOST_FILES ||
           sifting->lines > MOST_LINES || sifting->names > MOST_NAMES;
}

static int visit_entry(void *context, const struct ini_entry *entry)
{
    struct sifting *sifting = context;

    if (!entry->section || !sift_entry(sifting, entry))
        note_fault(sifting, entry->line);
    return is_too_large(sifting) ? -E2BIG : 0;
}

static int sift_file(struct sifting *sifting, const char *path, const char *name)
{
    struct loader *loader = sifting->loader;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    AUTO_BUFFER struct buffer text = {.limit = MOST_BYTES};
    struct stat file;

    sifting->reading = (struct reading){
        .loader = loader, .source = loader_add_file_source(loader, name), .path = path};
    loader->ruleset->sources[sifting->reading.source].role = SOURCE_UNTRUSTED;
    loader_add_file(loader, path);

    bool regular = fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
    int result = regular ? file_read_all(fd, &text) : -EMEDIUMTYPE;
    sifting->bytes += result == -EFBIG ? MOST_BYTES + 1 : text.length;
    if (result < 0 || is_too_large(sifting)) {
        note_fault(sifting, 1);
        return 0;
    }
    return listing_visit(&text, visit_entry, sifting);
}

static void mention(const struct sifting *sifting, const struct project_rules *file)
{
    AUTO_BUFFER struct buffer text = {0};

    if (!sifting->file_count)
        buffer_format(&text,
                      "ignoring %s, which is not trusted and is no readable file of its folder",
                      file->path);
    else
        buffer_format(&text, "%s is not trusted, so only what tightens holds", file->path);
    if (sifting->fault_count)
        buffer_format(&text, ", but for %s", sifting->first_fault);
    if (sifting->fault_count > 1)
        buffer_format(&text, " and %zu more lines", sifting->fault_count - 1);
    buffer_format(&text, "%s; review it, then run: sysgate trust",
                  sifting->fault_count ? ", which cannot be used" : "");
    if (file != sifting->loader->found) {
        buffer_add_text(&text, " -w ");
        text_quote(&text, file->folder);
    }
    say("%s", buffer_text(&text));
}

static int sift(struct loader *loader, const struct project_rules *file, bool quiet)
{
    CLEANUP(sifting_free) struct sifting sifting = {loader, .folder = file->folder};
    struct stat status;
    int result = 0;

    /* Named with -r, it is in force already. */
    if (stat(file->path, &status) == 0 && loader_has_read(loader, &status))
        return 0;
    queue_file(&sifting, file->path);
    for (size_t at = 0; result == 0 && at < sifting.paths.length && !is_too_large(&sifting);) {
        AUTO_FREE char *path = must_copy(sifting.paths.data + at);

        result = sift_file(&sifting, path,
                           at ? path_beneath(path, file->folder) : loader_name_of(loader, file));
        at += strlen(path) + 1;
    }
    /* One that this file has taken over must not see the next file, a secret or the run's forks. */
    reader_dismiss();
    if (is_too_large(&sifting))
        return error_set(loader->error, E2BIG,
                         "%s is not trusted, and too large to be read without that; review it, "
                         "then remove it or run: sysgate trust",
                         file->path);
    if (result < 0)
        return error_set(loader->error, -result,
                         "%s is not trusted, and the helper that reads it failed: %s", file->path,
                         helper_failure(result));
    if (!quiet)
        mention(&sifting, file);
    return 0;
}

int loader_read_untrusted(struct loader *loader, bool quiet)
{
    int result = 0;

    for (size_t i = 0; i < loader->found_count && result == 0; i++) {
        if (loader->found[i].seal)
            continue;
        loader_enter_folder(loader, loader->found[i].folder);
        result = sift(loader, &loader->found[i], quiet);
        loader_leave_folder(loader);
    }
    return result;
}
