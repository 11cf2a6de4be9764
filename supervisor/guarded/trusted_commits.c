/*
 * Which of a repository's commits came from outside every run. The state folder has a file for each
 * repository, of lines: "+ID" is trusted and "-ID" was left by a run; "open" and "closed" stand
 * before and after the runs that change refs; "reset" withdraws all trust so far. Each of those
 * runs holds a shared lock on the file, so that one which is alone can tell a crash from a
 * neighbour.
 */
#include "supervisor/guarded/trusted_commits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "supervisor/guarded/git_layout.h"
#include "supervisor/guarded/known.h"
#include "supervisor/guarded/refs.h"

enum {
    MOST_WATCHED = 32, /* beyond that, the one that was begun first is finished */
    LARGEST_STATE = 1 << 20,
    MOST_LOCK_TRIES = 200,
    LOCK_MICROSECONDS = 1000,
};

struct watched_repository {
    char *state_path; /* NULL if the slot is free */
    int folder, state;
    bool is_clone;
};

struct trust_state {
    struct buffer text;
    size_t since_reset; /* where trust starts */
    struct map ids;
    bool is_open;
};

struct trusted_commits {
    pthread_mutex_t lock;
    struct watched_repository watched[MOST_WATCHED];
    size_t next_slot;
};

struct trusted_commits *trusted_commits_create(void)
{
    struct trusted_commits *commits = must_allocate(1, sizeof *commits);

    pthread_mutex_init(&commits->lock, NULL);
    return commits;
}

static void state_free(struct trust_state *state)
{
    buffer_free(&state->text);
    map_free(&state->ids);
}

static struct trust_state read_state(const struct watched_repository *repository)
{
    struct trust_state state = {.ids.value_size = sizeof(bool)};

    lseek(repository->state, 0, SEEK_SET);
    file_read_all(repository->state, &state.text);

    const char *text = buffer_text(&state.text), *reset = text;
    while ((reset = strstr(reset, "reset\n")))
        state.since_reset = (size_t)(++reset - text) + strlen("eset\n");
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (*line == '-' || (*line == '+' && line >= text + state.since_reset))
            map_add(&state.ids, line + 1, (size_t)(end - line - 1));
        else if (*line != '+')
            state.is_open = !text_after(line, "closed");
    }
    return state;
}

/* Adds a line, starting with `sign`, for each ref's commit that has none. */
static void add_unseen(const struct watched_repository *repository, struct trust_state *state,
                       char sign, struct buffer *out)
{
    AUTO_BUFFER struct buffer ids = {0};

    refs_list(repository->folder, &ids);
    for (const char *id = buffer_text(&ids), *end; (end = strchr(id, '\n')); id = end + 1) {
        if (map_find(&state->ids, id, (size_t)(end - id)))
            continue;
        map_add(&state->ids, id, (size_t)(end - id));
        buffer_format(out, "%c%.*s", sign, (int)(end + 1 - id), id);
    }
}

/* Trust that is dropped comes back if a ref still names it. What runs left is kept the longest. */
static void shorten(const struct watched_repository *repository, const struct trust_state *state)
{
    AUTO_BUFFER struct buffer kept = {0};

    for (const char *line = state->text.data, *end; (end = strchr(line, '\n')); line = end + 1)
        if (*line == '-')
            buffer_add(&kept, line, (size_t)(end + 1 - line));

    const char *start = kept.length > LARGEST_STATE / 2
                            ? strchr(kept.data + kept.length - LARGEST_STATE / 2, '\n') + 1
                            : buffer_text(&kept);
    if (ftruncate(repository->state, 0) == 0)
        file_write_all(repository->state, start, strlen(start));
}

/* While the run goes on it may yet write a ref that it has open, so the state is not closed. */
static void finish(struct watched_repository *repository, bool run_is_over)
{
    CLEANUP(state_free) struct trust_state state = read_state(repository);
    AUTO_BUFFER struct buffer lines = {0};
    struct stat folder;

    add_unseen(repository, &state, repository->is_clone ? '+' : '-', &lines);
    file_write_all(repository->state, lines.data, lines.length);
    if (run_is_over && flock(repository->state, LOCK_EX | LOCK_NB) == 0) {
        CLEANUP(state_free) struct trust_state whole = read_state(repository);

        if (whole.text.length > LARGEST_STATE)
            shorten(repository, &whole);
        file_write_all(repository->state, "closed\n", strlen("closed\n"));
    }
    if (fstat(repository->folder, &folder) == 0 && folder.st_nlink == 0)
        unlink(repository->state_path);
    close_descriptor(&repository->state);
    close_descriptor(&repository->folder);
    free(take_pointer(&repository->state_path));
}

static void begin(const struct watched_repository *repository, bool trusts)
{
    bool alone = flock(repository->state, LOCK_EX | LOCK_NB) == 0;
    CLEANUP(state_free) struct trust_state state = read_state(repository);
    AUTO_BUFFER struct buffer lines = {0};

    if (alone && trusts)
        add_unseen(repository, &state, state.is_open ? '-' : '+', &lines);
    buffer_add_text(&lines, "open\n");
    /* A neighbour that is noting the refs must not see what this run is about to do to them. */
    for (int tries = 0;
         !alone && flock(repository->state, LOCK_SH | LOCK_NB) < 0 && tries < MOST_LOCK_TRIES;
         tries++)
        usleep(LOCK_MICROSECONDS);
    file_write_all(repository->state, lines.data, lines.length);
    flock(repository->state, LOCK_SH | LOCK_NB);
}

/* The file goes by the folder's identity, which a move keeps. */
static char *state_path_of(int folder)
{
    AUTO_FREE char *known = known_folder();
    struct statx status;

    if (!known || statx(folder, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) < 0)
        return NULL;
    if (!(status.stx_mask & STATX_BTIME))
        status.stx_btime = (struct statx_timestamp){status.stx_dev_major, status.stx_dev_minor, 0};
    return must_format("%s/commits-%" PRIx64 "-%" PRIx64 "-%x", known, (uint64_t)status.stx_ino,
                       (uint64_t)status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

static struct watched_repository *watch(struct trusted_commits *commits, const char *git_folder,
                                        bool trusts)
{
    AUTO_FREE char *common = git_common_folder(git_folder);
    AUTO_CLOSE int folder = open(common, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *path = folder < 0 ? NULL : state_path_of(folder);

    for (size_t i = 0; path && i < MOST_WATCHED; i++)
        if (commits->watched[i].state_path && text_equal(commits->watched[i].state_path, path))
            return &commits->watched[i];

    int state = path ? open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (state < 0)
        return NULL;

    struct watched_repository *slot = &commits->watched[commits->next_slot++ % MOST_WATCHED];
    if (slot->state_path)
        finish(slot, false);
    *slot =
        (struct watched_repository){take_pointer(&path), take_descriptor(&folder), state, false};
    begin(slot, trusts);
    return slot;
}

void trusted_commits_watch(struct trusted_commits *commits, const char *git_folder)
{
    HOLD(&commits->lock);

    watch(commits, git_folder, true);
}

void trusted_commits_distrust(struct trusted_commits *commits, const char *git_folder)
{
    HOLD(&commits->lock);
    AUTO_FREE char *common = git_common_folder(git_folder);
    /* A linked work tree has no past of its own. */
    struct watched_repository *repository =
        text_equal(common, git_folder) ? watch(commits, common, false) : NULL;

    if (repository) {
        repository->is_clone = false;
        file_write_all(repository->state, "reset\n", strlen("reset\n"));
    }
}

void trusted_commits_note_clone(struct trusted_commits *commits, const char *git_folder)
{
    HOLD(&commits->lock);
    struct watched_repository *repository = watch(commits, git_folder, true);

    if (repository)
        repository->is_clone = true;
}

void trusted_commits_marks(struct trusted_commits *commits, const char *git_folder,
                           struct buffer *out)
{
    HOLD(&commits->lock);
    const struct watched_repository *repository = watch(commits, git_folder, true);

    if (!repository)
        return;

    CLEANUP(state_free) struct trust_state state = read_state(repository);
    const char *text = buffer_text(&state.text);
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1)
        if (*line == '-' || (*line == '+' && line >= text + state.since_reset))
            buffer_add(out, line, (size_t)(end + 1 - line));
}

void trusted_commits_finish(struct trusted_commits *commits)
{
    HOLD(&commits->lock);

    for (size_t i = 0; i < MOST_WATCHED; i++)
        if (commits->watched[i].state_path)
            finish(&commits->watched[i], true);
}
