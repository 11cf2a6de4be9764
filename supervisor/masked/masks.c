/* What a run may see of a file that a mask or a rule on keys covers. */
#include "supervisor/masked/masks.h"

#include <fcntl.h>

#include "base/memory.h"
#include "base/mutex.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/masks.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/history.h"
#include "supervisor/guarded/known.h"
#include "supervisor/resolve/name.h"
#include "supervisor/secrets/stand_in.h"
#include "supervisor/secrets/vault_files.h"

enum {
    MOST_SIGHTS = 4096,
    MOST_SIGHT_BYTES = 16 << 20,
};

struct masks *masks_create(const struct policy *policy, struct vault *vault)
{
    struct masks *masks = must_allocate(1, sizeof *masks);

    *masks = (struct masks){policy,
                            vault,
                            PTHREAD_MUTEX_INITIALIZER,
                            .sights.value_size = sizeof(struct sight),
                            .shown_paths.value_size = sizeof(bool),
                            .blob_names.value_size = sizeof(char *),
                            .made_files.value_size = sizeof(uint64_t),
                            .possible_keys.value_size = sizeof(bool)};
    return masks;
}

void sight_free(struct sight *sight)
{
    buffer_free(&sight->copy);
    free(sight->cause);
}

static bool forget_sight(void *sight, void *context)
{
    (void)context;
    sight_free(sight);
    return false;
}

void masks_destroy(struct masks *masks)
{
    if (!masks)
        return;
    map_sweep(&masks->sights, forget_sight, NULL);
    map_free(&masks->sights);
    free(masks->withheld);
    free(masks);
}

static const char *withheld_names(struct masks *masks)
{
    HOLD(&masks->lock);
    struct buffer names = {0};

    if (masks->withheld)
        return masks->withheld;
    for (char **each = environ; *each; each++) {
        AUTO_FREE char *name = must_copy_bytes(*each, strcspn(*each, "="));

        if (policy_judge_value(masks->policy, name, getenv(name)).verdict != VERDICT_ALLOW &&
            !vault_has_variable(masks->vault, name))
            buffer_format(&names, " %s ", name);
    }
    return masks->withheld = buffer_take(&names);
}

/* A repository of dotfiles in HOME holds content that the run could not get from it. */
static bool git_shows(const struct masks *masks, const char *path, const struct version *content)
{
    AUTO_FREE char *top = git_work_tree_of(path);
    AUTO_FREE char *git_folder = top ? git_folder_of(top) : NULL;
    AUTO_FREE char *common = git_folder ? git_common_folder(git_folder) : NULL;
    AUTO_FREE char *objects = common ? path_join(common, "objects") : NULL;

    return objects &&
           policy_judge_path(masks->policy, KIND_READ,
                             &(struct path_subject){objects, .directory = true})
                   .verdict == VERDICT_ALLOW &&
           history_holds(objects, content);
}

static bool find_bound(struct masks *masks, const char *path, const struct secret_file *file,
                       const struct secrets *secrets, struct bound_copy *out)
{
    return masks->vault && !secrets->problem && !text_equal(file->format, FORMAT_KEY) &&
           (secrets->count || vault_is_in(masks->vault, path)) &&
           vault_copy(masks->vault, path, file, secrets, out);
}

static struct sight look(struct masks *masks, const char *path, const char *format,
                         const struct version *content)
{
    AS_SUPERVISOR;
    const struct secret_file file = {format, &content->bytes, withheld_names(masks)};
    AUTO_SECRETS struct secrets secrets = secrets_find(&file);
    AUTO_BOUND_COPY struct bound_copy bound = {0};
    struct sight sight = {SIGHT_NONE, .cause = NULL};

    if (find_bound(masks, path, &file, &secrets, &bound)) {
        sight = (struct sight){SIGHT_MASKED, .is_all_bound = !bound.masks_more};
        buffer_add(&sight.copy, bound.shown.data, bound.shown.length);
        return sight;
    }
    if ((!secrets.problem && !secrets.count) ||
        (!vault_is_in(masks->vault, path) &&
         (known_was_written(path, content) || git_shows(masks, path, content))))
        return (struct sight){.extent = SIGHT_WHOLE};
    if (text_equal(format, FORMAT_KEY)) {
        sight.cause = secrets.problem ? must_copy(secrets.problem) : NULL;
    } else if (secrets.problem) {
        sight.cause = must_format("it cannot be masked, as %s", secrets.problem);
    } else {
        sight.extent = SIGHT_MASKED;
        stand_in_copy(&content->bytes, &secrets, &sight.copy);
    }
    return sight;
}

static struct sight sight_copy(const struct sight *sight)
{
    struct sight copy = {sight->extent, .cause = sight->cause ? must_copy(sight->cause) : NULL};

    copy.is_all_bound = sight->is_all_bound;
    buffer_add(&copy.copy, buffer_text(&sight->copy), sight->copy.length);
    return copy;
}

static bool recall(struct masks *masks, const struct fingerprint *key, struct sight *out)
{
    HOLD(&masks->lock);
    const struct sight *kept = map_find(&masks->sights, key, sizeof *key);

    if (kept)
        *out = sight_copy(kept);
    return kept;
}

static void remember(struct masks *masks, const struct fingerprint *key, const struct sight *sight)
{
    HOLD(&masks->lock);

    if (masks->sights.count >= MOST_SIGHTS || masks->sight_bytes > MOST_SIGHT_BYTES) {
        map_sweep(&masks->sights, forget_sight, NULL);
        masks->sight_bytes = 0;
    }

    struct sight *kept = map_add(&masks->sights, key, sizeof *key);
    sight_free(kept);
    *kept = sight_copy(sight);
    masks->sight_bytes += sight->copy.length;
}

/* A denial is not remembered: the reader may have failed only this once. */
struct sight masks_examine(struct masks *masks, const char *path, const char *format,
                           const struct version *content)
{
    AUTO_FREE char *about = must_format("%s %s", format, path);
    struct fingerprint key = version_fingerprint(content, about, false);
    struct sight sight = {.extent = SIGHT_WHOLE};

    if (!S_ISREG(content->mode) || recall(masks, &key, &sight))
        return sight;
    sight = look(masks, path, format, content);
    if (sight.extent != SIGHT_NONE)
        remember(masks, &key, &sight);
    return sight;
}

static bool is_at(int fd, const char *path)
{
    struct stat held, named;

    return fstat(fd, &held) == 0 && lstat(path, &named) == 0 && same_file(&held, &named);
}

struct sight masks_examine_file(struct masks *masks, const char *path, const char *format, int fd,
                                struct version *content)
{
    AS_SUPERVISOR;
    int result = fd < 0 ? fd : version_read(fd, content);

    /* Its owner could make it readable. If even that fails, no run can read it by any name. */
    if (result == -EACCES && is_at(fd, path) &&
        (result = version_read_path(path, content)) == -EACCES)
        return (struct sight){.extent = SIGHT_WHOLE};
    if (result < 0)
        return (struct sight){
            SIGHT_NONE,
            .cause = must_format("it cannot be searched for secrets: %s", strerror(-result))};
    return masks_examine(masks, path, format, content);
}

void masks_note_written(const char *path, const struct version *content)
{
    AS_SUPERVISOR;

    known_note_written(path, content);
}

static char *restore(struct masks *masks, const char *path, const struct secret_file *old,
                     const struct sight *sight, bool was_removed, struct buffer *edited)
{
    AUTO_SECRETS struct secrets secrets =
        vault_is_in(masks->vault, path) ? secrets_find(old) : (struct secrets){0};
    AUTO_BOUND_COPY struct bound_copy bound = {0};

    if (!find_bound(masks, path, old, &secrets, &bound))
        return secrets_restore(old, &sight->copy, edited,
                               was_removed ? RESTORE_SHOWN : RESTORE_ALL);
    return vault_restore(masks->vault, old, &bound, edited, was_removed);
}

#define PLANTED "credential" /* which is no path */

/* A login counts wherever its file is moved. The others may be mere copies of the user's own. */
static struct version planting_of(const char *path, const struct credential *credential)
{
    struct version planting = {.mode = S_IFREG};

    buffer_format(&planting.bytes, "%s\n%s\n%s", credential->hosts, credential->written,
                  credential->place.in_variable || !*credential->hosts ? path : "");
    return planting;
}

static void note_planted(const char *path, const struct credential *credential)
{
    AUTO_VERSION struct version planting = planting_of(path, credential);

    masks_note_written(PLANTED, &planting);
}

bool masks_was_planted(const char *path, const struct credential *credential)
{
    AUTO_VERSION struct version planting = planting_of(path, credential);

    return known_was_written(PLANTED, &planting);
}

char *masks_restore(struct masks *masks, const char *path, const struct version *old,
                    bool was_removed, struct version *version)
{
    const char *format = mask_format_at(masks->policy, path);

    if (!format || !S_ISREG(version->mode))
        return NULL;

    AUTO_SIGHT struct sight sight = masks_examine(masks, path, format, old);
    bool is_masked = sight.extent == SIGHT_MASKED;
    if (sight.extent == SIGHT_NONE && !was_removed)
        return take_pointer(&sight.cause);

    const struct secret_file before = {format, &old->bytes, withheld_names(masks)};
    char *problem =
        is_masked ? restore(masks, path, &before, &sight, was_removed, &version->bytes) : NULL;
    problem = problem ?: vault_check_edit(masks->vault, path, &old->bytes, &version->bytes);
    if (problem)
        return problem;

    const struct secret_file after = {format, &version->bytes, before.withheld};
    AUTO_SECRETS struct secrets written = is_masked ? (struct secrets){0} : secrets_find(&after);
    if (written.count || written.problem)
        masks_note_written(path, version);
    if (is_masked || written.count || strstr(buffer_text(&version->bytes), "${"))
        vault_each_new_credential(format, before.text, after.text, path, note_planted);
    return NULL;
}
