/* What each process is under. */
#include "supervisor/tracee/label.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/map.h"
#include "base/mutex.h"
#include "base/string_list.h"
#include "supervisor/tracee/rlimit.h"

enum {
    MOST_MEMBERS = 64,
    MOST_LABELS = 1 << 16,
    /* Past half of either, new labels go without their folder. */
    MOST_BYTES = 32 << 20,

    /* The limit of a process that has a job: that, and below it a label's number or NO_LABEL. */
    JOB_SHIFT = 17,
    NO_LABEL = (1 << JOB_SHIFT) - 1,
    MOST_JOBS = 1 << 24,
};

struct numbered {
    struct label label;
    rlim_t number;
};

/* There is one for each process that supervises, as there is one limit to keep the numbers in. */
static struct {
    const char *commands[MOST_MEMBERS];
    size_t command_count;
    bool in_use, has_jobs, enforcing;
    struct rlimit unlabelled;
    const struct label *strictest;
    _Atomic uint64_t entered;

    pthread_mutex_t lock;
    struct map by_content;
    struct numbered **by_number;
    size_t bytes;
} labels = {.lock = PTHREAD_MUTEX_INITIALIZER, .by_content.value_size = sizeof(struct numbered)};

const char *label_folder(const struct label *label, size_t index)
{
    while (label && label_under(label->outer) >> index & 1)
        label = label->outer;
    return label && label->under >> index & 1 ? label->folder : NULL;
}

static void add_sized(struct buffer *key, const char *bytes, size_t length)
{
    buffer_add(key, &length, sizeof length);
    buffer_add(key, bytes ?: "", length);
}

static void make_key(const struct label *label, struct buffer *key)
{
    const uint64_t numbers[] = {label->under, label->opens, (uintptr_t)label->outer};
    const char *const texts[] = {label->folder, label->program, label->awaited};

    buffer_truncate(key, 0);
    buffer_add(key, numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_sized(key, texts[i], texts[i] ? strlen(texts[i]) : 0);
    add_sized(key, label->names.data, label->names.length);
    add_sized(key, label->hooks.data, label->hooks.length);
}

static char **list_commands(const struct label *label)
{
    char **list = must_allocate(labels.command_count + 1, sizeof *list), **next = list;
    uint64_t added = label->under & ~label_under(label->outer);

    for (char **outer = label->outer ? label->outer->commands : NULL; outer && *outer; outer++)
        *next++ = *outer;
    for (size_t i = 0; i < labels.command_count; i++)
        if (added >> i & 1)
            *next++ = (char *)labels.commands[i];
    return list;
}

static const struct label *add(const struct label *wanted, const struct buffer *key)
{
    size_t index = labels.by_content.count;
    struct numbered *added = map_add(&labels.by_content, key->data, key->length);
    struct label *label = &added->label;

    *label = (struct label){
        .under = wanted->under,
        .commands = wanted->under ? list_commands(wanted) : NULL,
        .outer = wanted->outer,
        .folder = wanted->folder ? must_copy(wanted->folder) : NULL,
        .opens = wanted->opens,
        .program = wanted->program ? must_copy(wanted->program) : NULL,
        .awaited = wanted->awaited ? must_copy(wanted->awaited) : NULL,
    };
    FOR_EACH_STRING(name, &wanted->names)
        string_list_add(&label->names, name);
    FOR_EACH_STRING(hook, &wanted->hooks)
        string_list_add(&label->hooks, hook);
    added->number = index;
    labels.by_number = array_grow(labels.by_number, index, sizeof(struct numbered *));
    labels.by_number[index] = added;
    labels.bytes += 2 * key->length;
    return label;
}

static bool has_room(size_t shares)
{
    return labels.by_content.count < MOST_LABELS / shares && labels.bytes < MOST_BYTES / shares;
}

static const struct label *find_or_add(const struct label *wanted, size_t shares)
{
    AUTO_BUFFER struct buffer key = {0};

    make_key(wanted, &key);

    HOLD(&labels.lock);
    const struct numbered *found = map_find(&labels.by_content, key.data, key.length);
    return found ? &found->label : has_room(shares) ? add(wanted, &key) : NULL;
}

const struct label *label_find(const struct label *wanted)
{
    struct label brief = *wanted;

    if (!wanted->under && !wanted->opens)
        return NULL;
    brief.folder = NULL;
    brief.outer = NULL;
    return find_or_add(wanted, 2) ?: find_or_add(&brief, 1) ?: labels.strictest;
}

int labels_start(const char *const *commands, size_t count, bool enforcing, struct error *error)
{
    struct rlimit *bounds = &labels.unlabelled;

    if (prlimit(getpid(), RLIMIT_LOCKS, NULL, bounds) < 0)
        return error_system(error, negative_errno(), "cannot read the limit on file locks");
    if (bounds->rlim_max < MOST_LABELS)
        return error_set(error, EPERM, "the hard limit on file locks (ulimit -Hx) is below %d",
                         MOST_LABELS);
    bounds->rlim_cur = bounds->rlim_max;
    if (prlimit(getpid(), RLIMIT_LOCKS, bounds, NULL) < 0)
        return error_system(error, negative_errno(), "cannot set the limit on file locks");
    for (size_t i = 0; i < count; i++)
        labels.commands[i] = commands[i];
    labels.command_count = count;
    labels.enforcing = enforcing;
    labels.in_use = true;
    if (count)
        labels.strictest =
            label_find(&(struct label){.under = UINT64_MAX >> (MOST_MEMBERS - count)});
    return 0;
}

bool labels_are_in_use(void)
{
    return labels.in_use;
}

uint64_t labels_entered(void)
{
    return labels.entered;
}

int label_read(pid_t tid, const struct label **out)
{
    rlim_t number = labels.unlabelled.rlim_cur;
    int result = labels.command_count ? rlimit_read(tid, RLIMIT_LOCKS, &number) : 0;

    *out = result < 0 ? labels.strictest : NULL;
    if (result < 0 || number == labels.unlabelled.rlim_cur)
        return result == -ENOENT ? -ESRCH : result;
    if (labels.has_jobs && (number &= NO_LABEL) == NO_LABEL)
        return 0;

    HOLD(&labels.lock);
    bool is_known = number < labels.by_content.count;
    *out = is_known ? &labels.by_number[number]->label : labels.strictest;
    return is_known ? 0 : -ERANGE;
}

int label_apply(pid_t tid, const struct label *label, uint32_t job)
{
    struct rlimit bounds = labels.unlabelled;

    if (label || job)
        bounds.rlim_cur = (rlim_t)job << JOB_SHIFT |
                          (label ? ((const struct numbered *)label)->number : NO_LABEL);
    labels.entered |= label_under(label);
    return or_errno(prlimit(tid, RLIMIT_LOCKS, &bounds, NULL));
}

uint32_t labels_start_jobs(void)
{
    rlim_t fitting = labels.unlabelled.rlim_max >> JOB_SHIFT;

    labels.has_jobs = true;
    return fitting ? (uint32_t)MIN(fitting - 1, MOST_JOBS) : 0;
}

uint32_t label_read_job(pid_t tid)
{
    rlim_t number;

    if (!labels.has_jobs || rlimit_read(tid, RLIMIT_LOCKS, &number) < 0 ||
        number == labels.unlabelled.rlim_cur)
        return 0;
    return (uint32_t)(number >> JOB_SHIFT);
}

int label_apply_job(pid_t tid, uint32_t job)
{
    const struct label *label;

    return label_read(tid, &label) ?: label_apply(tid, label, job);
}

uint64_t label_rank(const struct label *label)
{
    return labels.enforcing ? label_under(label) : 0;
}

/* A label only ever gains members, so an answer of 1 stays true while the process lives. */
int label_reaches(const struct label *label, pid_t pid)
{
    const struct label *other;

    if (!label_rank(label))
        return 1;

    int result = label_read(pid, &other);
    if (result < 0)
        return result == -ESRCH ? result : 0;
    return !(label->under & ~label_under(other));
}
