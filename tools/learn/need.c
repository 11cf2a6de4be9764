/* Judges a recorded need as a run's gate would. */
#include "tools/learn/need.h"

#include <ctype.h>
#include <sys/stat.h>

bool need_is_folder(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A log does not say whether an open was of a folder, and few rules care. */
static struct ruling judge_path(const struct policy *policy, const struct need *need)
{
    struct path_subject subject = {.path = need->path,
                                   .directory = need->directory,
                                   .removal = need->removes && !need->renames,
                                   .foreign = need->foreign};
    struct ruling ruling = policy_judge_path(policy, need->kind, &subject);

    if (need->directory && need->creates && ruling.by_default && ruling.verdict != VERDICT_ALLOW) {
        const char *beneath = policy_write_allow_beneath(policy, need->path);

        return beneath ? (struct ruling){.kind = need->kind, .rule = beneath} : ruling;
    }
    if (need->directory || need->kind == KIND_EXEC)
        return ruling;
    subject.directory = true;

    struct ruling as_folder = policy_judge_path(policy, need->kind, &subject);
    return as_folder.verdict != ruling.verdict && need_is_folder(need->path) ? as_folder : ruling;
}

struct ruling need_judge(const struct policy *policy, const struct need *need)
{
    if (need->kind == KIND_COMMAND)
        return policy_judge_command(policy, need->path, need->argv[0], need->argv);
    if (need->kind == KIND_ENV)
        return policy_judge_variable(policy, need->name);
    if (need->kind == KIND_SYSCALL)
        return policy_judge_syscall(policy, need->name);
    if (need->kind != KIND_CONNECT && need->kind != KIND_LISTEN)
        return judge_path(policy, need);

    struct ruling ruling = policy_judge_endpoint(policy, need->kind, &need->endpoint, false);
    if (need->own && (ruling.by_default || ruling.verdict == VERDICT_ASK))
        ruling.verdict = VERDICT_ALLOW;
    return ruling;
}

static void add_name(struct buffer *out, const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        buffer_format(out, isalnum(*at) || *at == '_' ? "%c" : "\\x%02x", *at);
}

void need_pattern(const struct policy *policy, const struct need *need, struct buffer *out)
{
    if (need->kind == KIND_COMMAND)
        policy_command_pattern(need->argv, out);
    else if (kind_goes_by_name(need->kind))
        add_name(out, need->name);
    else if (need->kind == KIND_CONNECT || need->kind == KIND_LISTEN)
        policy_endpoint_pattern(policy, NULL, &need->endpoint, out);
    else
        policy_path_pattern(policy, need->path, out);
}
