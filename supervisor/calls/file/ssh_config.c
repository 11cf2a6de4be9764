/* Serves ssh's settings with no credential in them, and with what could only fail turned off. */
#include "supervisor/calls/file/ssh_config.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/guarded/memory_file.h"
#include "supervisor/calls/masked/masking.h"
#include "supervisor/masked/copies.h"
#include "supervisor/ssh/settings.h"
#include "supervisor/tracee/identity.h"

#define FORMAT "ssh"

/*
 * These guard nothing: the rules do that. ssh keeps the first value that it reads for a key. A
 * master outside would serve the run with no signature, and one inside would serve the user's later
 * sessions.
 */
static const char overrides[] = "IdentityAgent " SSH_AGENT_VARIABLE "\n"
                                "ControlMaster no\n"
                                "ControlPath none\n"
                                "UpdateHostKeys no\n"
                                "CheckHostIP no\n"
                                "AddKeysToAgent no\n"
                                "ForwardAgent no\n";
/* Under --user, ssh looks in a home folder that has none of the starter's known hosts. */
static const char for_user[] = "GlobalKnownHostsFile " KNOWN_HOSTS_PATH "\n";

/* Whether the caller has "-F PATH" among its arguments, in any of its spellings. */
static bool was_given(const struct thread *thread, const char *path)
{
    AUTO_BUFFER struct buffer arguments = {0};
    bool is_value = false;
    AS_SUPERVISOR;

    file_read(thread->proc, "cmdline", &arguments);
    FOR_EACH_STRING(word, &arguments) {
        const char *option = *word == '-' ? strchr(word, 'F') : NULL;

        if (is_value ? text_equal(word, path) : option && text_equal(option + 1, path))
            return true;
        is_value = option && !option[1];
    }
    return false;
}

bool ssh_config_stands_in(const struct call *call)
{
    const struct ssh_access *access = call->inquiry.gate->ssh;
    const char *path = buffer_text(&call->paths[0]);

    return access && access->host_count && text_equal(path_base_name(call->thread->exe), "ssh") &&
           (text_equal(path, SSH_SYSTEM_CONFIG) || fnmatch("*/.ssh/config", path, 0) == 0 ||
            was_given(call->thread, path));
}

/* A rule of the user's that opens the file gives it as it is. */
static bool needs_mask(const struct inquiry *inquiry, const char *path)
{
    const struct ssh_access *access = inquiry->gate->ssh;

    return access && text_equal(inquiry->record.rule ?: "", RULE_SSH) &&
           string_list_has(&access->settings, path);
}

static int mask(struct inquiry *inquiry, const char *path, struct version *settings)
{
    AUTO_SIGHT struct sight sight = masks_examine(inquiry->gate->masks, path, FORMAT, settings);

    if (sight.extent == SIGHT_NONE) {
        free(inquiry->reason);
        inquiry->reason = take_pointer(&sight.cause);
        return gate_refuse(inquiry, EACCES, RULE_REFUSED, inquiry->reason);
    }
    if (sight.extent == SIGHT_MASKED) {
        buffer_truncate(&settings->bytes, 0);
        buffer_add(&settings->bytes, sight.copy.data, sight.copy.length);
        inquiry->record.masked = true;
        inquiry->rewritten_by = RULE_SSH;
        copies_note(inquiry, path, FORMAT, RULE_SSH, &sight);
    }
    return 0;
}

static void put_overrides_on_top(const struct gate *gate, struct version *settings)
{
    AUTO_BUFFER struct buffer original = settings->bytes;

    settings->bytes =
        (struct buffer){.limit = original.length + sizeof overrides + sizeof for_user};
    buffer_add_text(&settings->bytes, overrides);
    buffer_add_text(&settings->bytes, gate->ruleset->starters_home ? for_user : "");
    buffer_add(&settings->bytes, buffer_text(&original), original.length);
}

int ssh_config_read(struct call *call, int flags, int *copy)
{
    struct resolved_path *resolved = &call->resolved[0];
    const char *path = resolved_text(resolved);
    bool is_masked = needs_mask(&call->inquiry, path), is_overridden = ssh_config_stands_in(call);
    AUTO_VERSION struct version settings = {0};
    AUTO_CLOSE int own = -1;

    if (!(is_masked || is_overridden) ||
        !(resolved_is(resolved, S_IFREG) || text_equal(path, "/dev/null")))
        return 0;

    AUTO_CLOSE int fd = resolved_open(resolved, (flags & O_NOFOLLOW) | O_NONBLOCK | O_NOCTTY, 0);
    int result = fd < 0 ? fd : version_read(fd, &settings);
    if (result == 0 && is_masked)
        result = mask(&call->inquiry, path, &settings);
    if (result < 0 || !(is_overridden || call->inquiry.record.masked))
        return result;
    if (is_overridden)
        put_overrides_on_top(call->inquiry.gate, &settings);
    settings.mode |= S_IRUSR;
    *copy = memory_file_make(&settings, flags, &own);
    if (*copy < 0)
        return *copy;
    masking_agree_with_stat(call, *copy);
    return GUARDING_DONE;
}

int ssh_config_open_known_hosts(const struct gate *gate, int flags)
{
    AUTO_CLOSE int own = -1;

    if (!gate->ssh || !gate->ruleset->starters_home)
        return -ENOENT;
    return memory_file_make(&(struct version){S_IFREG | S_IRUSR | S_IRGRP | S_IROTH, (uid_t)-1,
                                              (gid_t)-1, .bytes = gate->ssh->known_hosts},
                            flags, &own);
}
