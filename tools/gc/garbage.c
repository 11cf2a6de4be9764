/* Chooses what to remove from the state folder. */
#include "tools/gc/garbage.h"

#include <sys/stat.h>
#include <time.h>

#include "audit/reader.h"
#include "audit/session_life.h"
#include "base/array.h"
#include "base/folder.h"
#include "base/home.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "tools/gc/cache_garbage.h"

/* A folder that cannot be looked through counts for as much as can be seen of it. */
static void add(struct stored_runs *survey, const char *path, bool is_run, enum run_fate fate)
{
    struct stored item = {.path = must_copy(path), .is_run = is_run, .fate = fate};

    folder_measure(path, &item.bytes);
    survey->items = array_grow(survey->items, survey->count, sizeof *survey->items);
    survey->items[survey->count++] = item;
}

static int64_t milliseconds_since(struct timespec then)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    if (then.tv_sec < 0 || then.tv_sec > now.tv_sec)
        return then.tv_sec < 0 ? now.tv_sec * 1000 : 0;
    return (now.tv_sec - then.tv_sec) * 1000 + (now.tv_nsec - then.tv_nsec) / 1000000;
}

static void add_run(struct stored_runs *survey, const struct run_list *list,
                    const struct run_id *id, const struct garbage_limits *limits)
{
    AUTO_FREE char *folder = must_format("%s/%s", list->folder, id->text);
    AUTO_READER struct reader reader = READER_CLOSED;
    AUTO_FREE char *log = NULL;
    struct error ignored;
    struct stat status;

    if (lstat(folder, &status) < 0 || !S_ISDIR(status.st_mode))
        return;

    bool live = store_is_held(folder) > 0;
    if (store_log_of(list, id, &log, &ignored) == 0 && reader_open(&reader, log, &ignored) == 0 &&
        fstat(reader.fd, &status) == 0)
        live |= reader_is_live(&reader);

    int64_t age = milliseconds_since(status.st_mtim);
    add(survey, folder, true,
        live                          ? FATE_LIVE
        : age >= limits->milliseconds ? FATE_TOO_OLD
                                      : FATE_KEPT);
    survey->items[survey->count - 1].recent = age < limits->spared_milliseconds;
}

/*
 * The latest finished run may hold the only copy of what it removed, so it stays, as live and
 * recent ones do. Neither they nor a run that could never fit count, or all the others would go to
 * no purpose.
 */
static void make_room(struct stored_runs *survey, uint64_t limit)
{
    uint64_t total = 0;
    bool is_latest = limit > 0;

    for (size_t i = survey->count; i-- > 0;) {
        struct stored *item = &survey->items[i];

        if (item->fate == FATE_KEPT && !is_latest && !item->recent) {
            total += item->bytes > limit ? 0 : item->bytes;
            /* Some file systems give a small folder no blocks, and 0 still means every run. */
            if (item->bytes > limit || total > limit || limit == 0)
                item->fate = FATE_NO_ROOM;
        }
        is_latest &= item->fate == FATE_LIVE;
    }
}

static void add_scratch_folders(struct stored_runs *survey)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_CLOSEDIR DIR *listing = state ? opendir(state) : NULL;

    for (const struct dirent *item; listing && (item = readdir(listing));) {
        const char *suffix = text_after(item->d_name, "scratch.");
        AUTO_FREE char *path = must_format("%s/%s", state, item->d_name);

        if (suffix && strlen(suffix) == strlen("XXXXXX") && store_is_held(path) == 0)
            add(survey, path, false, FATE_LEFT_OVER);
    }
}

static void add_temp_lists(struct stored_runs *survey, const struct garbage_limits *limits)
{
    AUTO_FREE char *state = home_state_folder();
    AUTO_CLOSEDIR DIR *listing = state ? opendir(state) : NULL;

    for (const struct dirent *item; listing && (item = readdir(listing));) {
        AUTO_FREE char *folder = must_format("%s/%s", state, item->d_name);
        AUTO_FREE char *list = must_format("%s/" HOME_TEMP_LIST_FILE, folder);
        struct stat status;

        if (text_after(item->d_name, HOME_TEMP_LIST_PREFIX) &&
            (lstat(list, &status) == 0 || lstat(folder, &status) == 0) &&
            milliseconds_since(status.st_ctim) >= limits->milliseconds)
            add(survey, folder, false, FATE_TOO_OLD);
    }
}

static int compare_to_run(const void *id, const void *item)
{
    return strcmp(id, path_base_name(((const struct stored *)item)->path));
}

static bool keeps_a_run(const struct stored_runs *survey, size_t run_count, const char *session)
{
    AUTO_RUN_LIST struct run_list runs = {0};

    session_runs(session, &runs, &(struct error){0});
    for (size_t i = 0; i < runs.count && run_count; i++) {
        const struct stored *run =
            bsearch(runs.ids[i].text, survey->items, run_count, sizeof *run, compare_to_run);

        if (run && (run->fate == FATE_KEPT || run->fate == FATE_LIVE))
            return true;
    }
    return false;
}

/* A session goes with its last run, unless it is active or `attach` holds it. */
static void add_sessions(struct stored_runs *survey)
{
    AUTO_BUFFER struct buffer names = {0};
    size_t run_count = survey->count;

    session_list(&names, &(struct error){0});
    FOR_EACH_STRING(name, &names) {
        AUTO_FREE char *folder = session_folder(name);

        if (!keeps_a_run(survey, run_count, name) && store_is_held(folder) == 0 &&
            session_state(name) != SESSION_ACTIVE)
            add(survey, folder, false, FATE_EMPTIED);
    }
}

/* A live run may be adding to its project's list of temp files. */
static bool any_is_live(const struct stored_runs *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        if (survey->items[i].fate == FATE_LIVE)
            return true;
    return false;
}

int garbage_survey(const struct garbage_limits *limits, struct stored_runs *out,
                   struct error *error)
{
    AUTO_RUN_LIST struct run_list list = {0};
    int result = store_list(&list, error);

    if (result < 0)
        return result;
    for (size_t i = 0; i < list.count; i++)
        add_run(out, &list, &list.ids[i], limits);
    make_room(out, (uint64_t)limits->bytes);
    add_sessions(out);
    if (!any_is_live(out))
        add_temp_lists(out, limits);
    add_scratch_folders(out);
    cache_garbage_survey(limits, out);
    return 0;
}

void survey_free(struct stored_runs *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        free(survey->items[i].path);
        free(survey->items[i].project);
    }
    free(survey->items);
}
