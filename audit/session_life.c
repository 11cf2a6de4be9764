/* When a session begins and ends. */
#include "audit/session_life.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/process_tag.h"
#include "base/string_list.h"

#define AGENT_NAME "agent" /* a symlink, which is made in one step, to the process's tag */
#define ENDED_NAME "ended"
#define SCRATCH_NAME "scratch"

enum {
    LONGEST_IDLE_SECONDS = 12 * 60 * 60,
    TAG_BYTES = 3,
    PROCESS_TAG_LIMIT = 64,
};

const char *session_state_name(enum session_state state)
{
    static const char *const names[] = {
        [SESSION_ACTIVE] = "active", [SESSION_IDLE] = "idle", [SESSION_ENDED] = "ended"};

    return names[state];
}

static int open_session(const char *name)
{
    AUTO_FREE char *folder = session_folder(name);

    return folder ? or_errno(open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) : -ENOENT;
}

/* A run that was killed has left its entry behind, which goes now. */
void session_live_runs(const char *name, struct buffer *ids)
{
    AUTO_FREE char *folder = session_folder(name);
    AUTO_FREE char *live = folder ? path_join(folder, SESSION_LIVE_NAME) : NULL;
    AUTO_CLOSEDIR DIR *listing = live ? opendir(live) : NULL;

    for (const struct dirent *item; listing && (item = readdir(listing));) {
        struct run_id id;

        if (!store_is_id(item->d_name))
            continue;
        memcpy(id.text, item->d_name, sizeof id.text);

        AUTO_FREE char *run = store_folder(&id);
        AUTO_FREE char *entry = path_join(live, id.text);
        int held = store_is_held(run);
        if (held == 0 || held == -ENOENT)
            folder_remove(entry);
        else
            string_list_add(ids, id.text);
    }
}

/* 1 if it lives, 0 if it has ended, and negative if the session has none. */
static int agent_lives(int folder)
{
    char process[PROCESS_TAG_LIMIT] = "";

    if (readlinkat(folder, AGENT_NAME, process, sizeof process - 1) < 0)
        return negative_errno();
    return process_tag_is_alive(process);
}

bool session_has_lost_agent(const char *name)
{
    AUTO_CLOSE int folder = open_session(name);

    return agent_lives(folder) == 0;
}

enum session_state session_state(const char *name)
{
    AUTO_CLOSE int folder = open_session(name);
    AUTO_BUFFER struct buffer live = {0};
    bool was_ended = faccessat(folder, ENDED_NAME, F_OK, 0) == 0;
    int agent = agent_lives(folder);

    if (agent > 0 && !was_ended)
        return SESSION_ACTIVE;
    session_live_runs(name, &live);
    return live.length ? SESSION_ACTIVE : was_ended || agent == 0 ? SESSION_ENDED : SESSION_IDLE;
}

char *session_name_for(const char *kind, const char *process)
{
    unsigned char hash[crypto_generichash_BYTES_MIN];
    char tag[TAG_BYTES * 2 + 1];

    crypto_generichash(hash, sizeof hash, (const unsigned char *)process, strlen(process), NULL, 0);
    return must_format("%s-%d-%s", kind, process_tag_id(process),
                       sodium_bin2hex(tag, sizeof tag, hash, TAG_BYTES));
}

static char *scratch_path(const char *name)
{
    AUTO_FREE char *folder = session_folder(name);

    return folder ? path_join(folder, SCRATCH_NAME) : NULL;
}

static int open_locked(const char *path, int operation)
{
    AUTO_CLOSE int fd = path ? or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) : -ENOENT;

    return fd < 0 ? fd : or_errno(flock(fd, operation)) ?: take_descriptor(&fd);
}

int session_hold_scratch(const char *name, char **path)
{
    AUTO_FREE char *scratch = scratch_path(name);
    struct stat status;

    /* It may be removed while this waits for the lock. */
    while (scratch) {
        AUTO_CLOSE int lock = file_make_folders(scratch, 0700) ?: open_locked(scratch, LOCK_SH);

        if (lock < 0)
            return lock;
        if (fstat(lock, &status) < 0 || status.st_nlink > 0)
            return (*path = realpath(scratch, NULL)) ? take_descriptor(&lock) : negative_errno();
    }
    return -ENOENT;
}

static void remove_scratch(const char *name)
{
    AUTO_FREE char *scratch = scratch_path(name);
    AUTO_CLOSE int lock = open_locked(scratch, LOCK_EX | LOCK_NB);

    if (lock >= 0)
        folder_remove(scratch);
}

/* No process is there to do this when an agent ends. */
static void remove_scratch_of_ended(void)
{
    AUTO_BUFFER struct buffer names = {0};

    session_list(&names, &(struct error){0});
    FOR_EACH_STRING(name, &names) {
        AUTO_FREE char *scratch = scratch_path(name);

        if (access(scratch, F_OK) == 0 && session_state(name) == SESSION_ENDED)
            remove_scratch(name);
    }
}

int session_tie(const char *name, const char *process, struct error *error)
{
    AUTO_FREE char *folder = session_folder(name);
    if (!folder)
        return error_set(error, ENOENT, "there is no folder for sessions: set HOME");

    AUTO_FREE char *link = path_join(folder, AGENT_NAME);
    int result = file_make_folders(folder, 0700) ?: or_errno(symlink(process, link));
    if (result == 0)
        remove_scratch_of_ended();
    return result < 0 && result != -EEXIST ? error_system(error, result, "cannot make %s", link)
                                           : 0;
}

static void forget(const char *name, int folder)
{
    remove_scratch(name);
    unlinkat(folder, SESSION_ANSWERS_NAME, 0);
    unlinkat(folder, SESSION_TEMP_LIST_NAME, 0);
}

/* Each run changes the folder of live runs as it starts and as it ends. */
static bool was_long_idle(const char *name, int folder)
{
    struct stat live;

    return fstatat(folder, SESSION_LIVE_NAME, &live, 0) == 0 &&
           time(NULL) - live.st_mtime > LONGEST_IDLE_SECONDS && session_state(name) == SESSION_IDLE;
}

void session_renew(const char *name)
{
    AUTO_CLOSE int folder = open_session(name);

    if (folder < 0)
        return;

    bool lost_agent = agent_lives(folder) == 0;
    if (unlinkat(folder, ENDED_NAME, 0) == 0 || lost_agent || was_long_idle(name, folder))
        forget(name, folder);
    if (lost_agent)
        unlinkat(folder, AGENT_NAME, 0);
}

int session_mark_ended(const char *name, struct error *error)
{
    AUTO_CLOSE int folder = open_session(name);
    int result = folder < 0 ? folder : or_errno(mknodat(folder, ENDED_NAME, S_IFREG | 0600, 0));

    forget(name, folder);
    return result < 0 && result != -EEXIST
               ? error_system(error, result, "cannot end session %s", name)
               : 0;
}
