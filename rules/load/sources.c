/* Reads each file and profile of a load, once. */
#include <fcntl.h>

#include "base/array.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/load/loader.h"
#include "rules/load/value.h"

size_t loader_add_source(struct loader *loader, const char *name, bool built_in)
{
    struct ruleset *set = loader->ruleset;

    set->sources = array_grow(set->sources, set->source_count, sizeof *set->sources);
    set->sources[set->source_count] = (struct source){must_copy(name), .built_in = built_in};
    return set->source_count++;
}

void loader_add_file(struct loader *loader, const char *path)
{
    struct ruleset *set = loader->ruleset;

    for (size_t i = 0; i < set->file_count; i++)
        if (text_equal(set->files[i], path))
            return;
    set->files = array_grow(set->files, set->file_count, sizeof *set->files);
    set->files[set->file_count++] = must_copy(path);
}

static const struct source_identity *find_seen(const struct loader *loader,
                                               struct source_identity wanted)
{
    for (size_t i = 0; i < loader->seen_count; i++) {
        const struct source_identity *seen = &loader->seen[i];

        if (seen->profile == wanted.profile && seen->device == wanted.device &&
            seen->inode == wanted.inode && seen->folder == wanted.folder)
            return seen;
    }
    return NULL;
}

static struct source_identity identify(const struct loader *loader, const struct stat *file)
{
    return (struct source_identity){
        .device = file->st_dev, .inode = file->st_ino, .folder = loader->folder};
}

bool loader_has_read(const struct loader *loader, const struct stat *file)
{
    return find_seen(loader, identify(loader, file));
}

static int meet_again(struct loader *loader, const struct source_identity *seen, const char *name)
{
    if (!seen->open)
        return 0;
    return error_set(loader->error, ELOOP, "an include cycle: %s is already being read", name);
}

static bool is_of_kind(const char *key, enum kind kind)
{
    return strncasecmp(key, kind_name(kind), strlen(kind_name(kind))) == 0;
}

static int take_written_entry(void *context, const struct ini_entry *entry)
{
    const struct reading *reading = context;
    bool words = entry->key &&
                 (is_of_kind(entry->key, KIND_COMMAND) || is_of_kind(entry->key, KIND_REQUEST));
    bool prose = entry->key && strcasecmp(entry->key, "reason") == 0;
    int result = entry->key && !prose
                     ? value_check_characters(entry->value, words, reading->loader->error)
                     : 0;

    /* The default profile's rewrites are its masks. */
    if (result < 0 || (reading->loader->only_denies && !text_equal(entry->section, "deny") &&
                       !text_equal(entry->section, "rewrite")))
        return result;
    return loader_take_entry(reading, entry);
}

static int parse(struct reading *reading, const char *text, size_t length)
{
    struct loader *loader = reading->loader;
    unsigned line;
    int result = syntax_parse(text, length, take_written_entry, reading, &line, loader->error);

    if (result == 0 || loader->error_placed)
        return result;
    loader->error_placed = true;
    return error_wrap(loader->error, result, "%s:%u",
                      loader->ruleset->sources[reading->source].name, line);
}

static int parse_once(struct reading *reading, struct source_identity identity, const char *text,
                      size_t length)
{
    struct loader *loader = reading->loader;
    size_t index = loader->seen_count;

    if (index == SOURCE_LIMIT)
        return error_set(loader->error, E2BIG, "more than %d rules files", SOURCE_LIMIT);
    if (loader->depth > INCLUDE_DEPTH_LIMIT)
        return error_set(loader->error, E2BIG, "includes are nested more than %d deep",
                         INCLUDE_DEPTH_LIMIT);
    loader->seen = array_grow(loader->seen, loader->seen_count++, sizeof *loader->seen);
    loader->seen[index] = identity;
    loader->seen[index].open = true;
    loader->depth++;

    int result = parse(reading, text, length);

    loader->depth--;
    loader->seen[index].open = false;
    return result;
}

int loader_read_built_in(struct loader *loader, const char *name, const char *text)
{
    struct reading reading = {loader, loader_add_source(loader, name, true), NULL};

    return parse(&reading, text, strlen(text));
}

int loader_read_profile(struct loader *loader, const struct profile *profile)
{
    struct source_identity identity = {.profile = profile};
    const struct source_identity *seen = find_seen(loader, identity);

    if (seen)
        return meet_again(loader, seen, profile->name);

    struct reading reading = {loader, loader_add_source(loader, profile->name, true), NULL};
    return parse_once(&reading, identity, profile->text, strlen(profile->text));
}

int loader_read_secrets(struct loader *loader, bool wanted)
{
    const struct profile *secrets = profile_named(SECRETS_PROFILE), *all = profile_named("default");

    if (find_seen(loader, (struct source_identity){.profile = all}) ||
        !(wanted || find_seen(loader, (struct source_identity){.profile = secrets})))
        return 0;
    loader->only_denies = true;

    int result = loader_read_profile(loader, secrets) ?: loader_read_profile(loader, all);

    loader->only_denies = false;
    return result;
}

/* The type is checked before the open, which can act on a device, and again after it. */
static int open_rules(const char *path, bool any_type, struct stat *file)
{
    if (!any_type && stat(path, file) == 0 && !S_ISREG(file->st_mode))
        return -EMEDIUMTYPE;

    AUTO_CLOSE int fd =
        or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (any_type ? 0 : O_NONBLOCK)));
    if (fd < 0)
        return fd;
    if (fstat(fd, file) < 0)
        return negative_errno();
    return any_type || S_ISREG(file->st_mode) ? take_descriptor(&fd) : -EMEDIUMTYPE;
}

/* The bytes that are sealed are the bytes that will be parsed, and are checked before that. */
static int read_text(struct loader *loader, int fd, const char *path, const char *name,
                     struct buffer *text)
{
    int result = file_read_all(fd, text);

    loader->text_size += text->length;
    if (result == -EFBIG || loader->text_size > TEXT_LIMIT)
        return error_set(loader->error, EFBIG, "%s is too large: rules are limited to %d MiB", name,
                         TEXT_LIMIT >> 20);
    if (result < 0)
        return error_system(loader->error, result, "cannot read %s", name);
    if (loader->sealing && !sealing_add(loader->sealing, path, text))
        return error_set(loader->error, EPERM,
                         "%s has changed since it was trusted; review it, then run: sysgate trust",
                         name);
    return 0;
}

/* A file must not pass for a built-in source in a notice or in the log. */
size_t loader_add_file_source(struct loader *loader, const char *name)
{
    bool taken =
        profile_named(name) || text_equal(name, FLAGS_SOURCE) || text_equal(name, WORKTREE_SOURCE);
    AUTO_FREE char *shown = must_format("%s%s", taken ? "./" : "", name);

    return loader_add_source(loader, shown, false);
}

/* Keeps the links in `path`, but for those before a "..", which text alone cannot undo. */
static char *make_absolute(const char *path)
{
    const char *rest = path;

    for (const char *at = path; (at = strstr(at, "../")); at += strlen("../"))
        if (at == path || at[-1] == '/')
            rest = at + strlen("../");

    AUTO_FREE char *start = rest > path ? must_copy_bytes(path, (size_t)(rest - path))
                                        : must_copy(*path == '/' ? "/" : ".");
    AUTO_FREE char *folder = realpath(start, NULL);
    if (!folder)
        return NULL;

    char *absolute = must_format("%s/%s", folder, rest);
    path_normalize(absolute);
    return absolute;
}

/* False for /dev/null and for the pipe behind /dev/fd/63, which hold no rules for a later run. */
static bool is_worth_guarding(const char *path, const struct stat *file)
{
    AUTO_FREE char *real = S_ISFIFO(file->st_mode) ? realpath(path, NULL) : NULL;

    return S_ISREG(file->st_mode) || real;
}

int loader_read_file(struct loader *loader, const char *path, const char *name, bool any_type)
{
    struct stat file = {0};
    AUTO_CLOSE int fd = open_rules(path, any_type, &file);

    if (fd == -EMEDIUMTYPE)
        return error_set(loader->error, EINVAL, "%s is not a regular file", name);
    if (fd < 0)
        return error_system(loader->error, fd, "cannot read %s", name);

    AUTO_FREE char *absolute = make_absolute(path);
    if (!absolute)
        return error_system(loader->error, negative_errno(), "cannot locate %s", name);
    if (is_worth_guarding(absolute, &file))
        loader_add_file(loader, absolute);

    const struct source_identity *seen = find_seen(loader, identify(loader, &file));
    if (seen)
        return meet_again(loader, seen, name);

    AUTO_BUFFER struct buffer text = {.limit = TEXT_LIMIT};
    int result = read_text(loader, fd, absolute, name, &text);
    if (result < 0)
        return result;

    struct reading reading = {loader, loader_add_file_source(loader, name),
                              S_ISREG(file.st_mode) ? absolute : NULL};
    return parse_once(&reading, identify(loader, &file), buffer_text(&text), text.length);
}

/* Starting from the real file gives it the same includes by whichever name it was reached. */
int loader_include_file(const struct reading *from, const char *path)
{
    struct loader *loader = from->loader;
    AUTO_FREE char *real = from->path && *path != '/' ? realpath(from->path, NULL) : NULL;
    AUTO_FREE char *full =
        real ? must_format("%.*s%s", (int)(path_base_name(real) - real), real, path)
             : must_copy(path);
    const char *start = loader->folder ?: loader->ruleset->workspace;
    const char *inside = *full == '/' ? path_beneath(full, start) : NULL;

    return loader_read_file(loader, full, inside && *inside ? inside : full, false);
}
