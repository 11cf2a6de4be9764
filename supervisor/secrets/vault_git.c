/*
 * A helper is a command, and here it runs with all the user's rights. So git, its settings and
 * whatever they name must be out of every run's reach, and no repository has a say.
 */
#include "supervisor/secrets/vault_git.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memfd.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "supervisor/secrets/vault_parts.h"

enum {
    PATIENCE_MILLISECONDS = 60000, /* a key ring may have to be unlocked */
    LONGEST_ANSWER = 1 << 20,
};

struct outside {
    const struct policy *policy;
    const char *home;
    char *git;
    struct buffer variables; /* a string list */
    char *writable;          /* the first file that rules the helpers out, or NULL */
};

static void outside_free(struct outside *outside)
{
    free(outside->git);
    free(outside->writable);
    buffer_free(&outside->variables);
}

static bool rules_let_write(const struct policy *policy, const char *path)
{
    return policy_judge_path(policy, KIND_WRITE, &(struct path_subject){.path = path}).verdict ==
           VERDICT_ALLOW;
}

static bool is_writable(const struct policy *policy, const char *path)
{
    AUTO_FREE char *named = must_copy(path);
    AUTO_FREE char *real = realpath(path, NULL);

    path_normalize(named);
    return rules_let_write(policy, named) || (real && rules_let_write(policy, real));
}

static void find_git(struct outside *outside)
{
    AUTO_FREE char *folders = must_copy(getenv("PATH") ?: "/usr/bin:/bin");

    buffer_add_text(&outside->variables, "PATH=");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *git = path_join(folder, "git");

        if (*folder != '/' || is_writable(outside->policy, git))
            continue;
        buffer_format(&outside->variables, "%s:", folder);
        if (!outside->git && access(git, X_OK) == 0)
            outside->git = take_pointer(&git);
    }
    string_list_add(&outside->variables, "/usr/bin");
    for (char **each = environ; *each; each++)
        if (fnmatch("@(PATH|GIT_*|SSH_ASKPASS)=*", *each, FNM_EXTMATCH) != 0 ||
            fnmatch("GIT_CONFIG_@(GLOBAL=/|SYSTEM=/|NOSYSTEM=)*", *each, FNM_EXTMATCH) == 0)
            string_list_add(&outside->variables, *each);
    string_list_add_all(&outside->variables, (char *[]){"GIT_DIR=/dev/null", "GIT_ASKPASS=",
                                                        "GIT_TERMINAL_PROMPT=0", NULL});
}

static bool read_answer(int fd, struct buffer *out)
{
    int64_t deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;

    out->limit = LONGEST_ANSWER;
    for (int64_t left; (left = deadline - clock_milliseconds()) > 0;) {
        int result = poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)left) < 0
                         ? -EAGAIN
                         : file_read_all(fd, out);
        if (result != -EAGAIN)
            return result == 0;
    }
    return false;
}

static bool run_git(const struct outside *outside, char *const *argv, const char *input,
                    struct buffer *out)
{
    AUTO_CLOSE int in = memfd_holding("question", input, strlen(input));
    AUTO_CLOSE int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    AUTO_CLOSE int ours = -1, theirs = -1;
    AUTO_FREE char **variables = string_list_words(&outside->variables);

    if (!outside->git || in < 0 || null < 0 || subprocess_pipe(&ours, &theirs, false) < 0)
        return false;

    pid_t pid = subprocess_start(&(struct subprocess){{in, theirs, null}, .descriptor_count = 3},
                                 outside->git, argv, variables);
    close_descriptor(&theirs);

    bool is_whole = pid > 0 && read_answer(ours, out);
    if (pid > 0)
        subprocess_stop(pid, SIGKILL);
    return is_whole;
}

static void check_paths_in(struct outside *outside, const char *text, const char *separators)
{
    AUTO_FREE char *words = must_copy(text);

    for (char *rest = words, *word; !outside->writable && (word = strsep(&rest, separators));) {
        const char *in_home = text_after(word, "~/") ?: text_after(word, "$HOME/");
        AUTO_FREE char *path = in_home ? path_join(outside->home, in_home) : must_copy(word);

        if (*path == '/' && !text_after(path, "/dev/") && is_writable(outside->policy, path))
            outside->writable = take_pointer(&path);
    }
}

/* Git lists each setting as "file:PATH", a NUL, its key, a line break, its value and a NUL. */
static void read_settings(struct vault *vault, struct outside *outside)
{
    char *const argv[] = {"git", "-C", "/", "config", "--show-origin", "--null", "--list", NULL};
    AUTO_BUFFER struct buffer settings = {0};

    if (!run_git(outside, argv, "", &settings))
        free(take_pointer(&outside->git));
    FOR_EACH_STRING(item, &settings) {
        const char *origin = text_after(item, "file:"), *helper = strstr(item, ".helper\n");

        if (origin)
            check_paths_in(outside, origin, "");
        if (!text_after(item, "credential.") || !helper)
            continue;
        check_paths_in(outside, helper, " \t\n!\"';|&()<>=");
        vault->git_stores |= fnmatch(".helper\n@(store|cache)*", helper, FNM_EXTMATCH) == 0;
    }
}

static char *url_of(const struct bound_host *host)
{
    AUTO_BUFFER struct buffer text = {0};
    struct ports ports = host->pattern.ports;

    bound_host_format(&text, host);
    /* A helper files a credential under the address as people write it. */
    if (ports.low == (host->plain ? HTTP_PORT : HTTPS_PORT))
        *strrchr(text.data, ':') = '\0';
    return ports.low == ports.high ? must_format("http%s://%s", host->plain ? "" : "s", text.data)
                                   : NULL;
}

static char *member_of(const struct buffer *answer, const char *start)
{
    const char *found = strstr(buffer_text(answer), start);

    return found ? must_copy_bytes(found + strlen(start), strcspn(found + strlen(start), "\n"))
                 : NULL;
}

static bool is_answered(const struct vault *vault, const struct vault_question *question)
{
    for (size_t i = 0; i < vault->count; i++) {
        const struct bound_secret *secret = &vault->entries[i]->secret;

        for (size_t k = 0; secret->binding == question->file->binding && k < secret->host_count;
             k++)
            if (bound_host_equal(&secret->hosts[k], &question->host))
                return true;
    }
    return false;
}

static void ask(struct vault *vault, const struct outside *outside,
                const struct vault_question *question)
{
    const struct binding *binding = question->file->binding;
    char *const argv[] = {"git", "-C", "/", "credential", "fill", NULL};
    AUTO_FREE char *url = url_of(&question->host);
    AUTO_FREE char *input = must_format("url=%s\n\n", url ?: "");
    AUTO_BUFFER struct buffer answer = {0};
    bool has_answer = url && !strchr(url, '*') && run_git(outside, argv, input, &answer);
    AUTO_FREE char *password = has_answer ? member_of(&answer, "\npassword=") : NULL;
    AUTO_FREE char *name = vault_name_file(vault->ruleset, binding->subject);
    struct vault_entry *entry =
        password && !vault_objection(password)
            ? vault_add(vault,
                        &(struct bound_secret){name, password, .hosts = &question->host,
                                               .host_count = 1, .role = TOKEN_STATIC,
                                               .binding = binding, .file = question->file->path},
                        NULL)
            : NULL;

    if (entry)
        entry->user = member_of(&answer, "\nusername=") ?: must_copy("");
    else
        vault_remark(vault, binding, false, "git's credential helper has no usable password for %s",
                     url ?: "a range of ports");
}

void vault_ask_git(struct vault *vault, const struct policy *policy)
{
    CLEANUP(outside_free) struct outside outside = {policy, .home = getenv("HOME") ?: "/"};

    if (!vault)
        return;
    find_git(&outside);
    read_settings(vault, &outside);
    for (size_t i = 0; i < vault->question_count; i++) {
        const struct vault_question *question = &vault->questions[i];

        if (is_answered(vault, question))
            continue;
        if (outside.writable)
            vault_remark(vault, question->file->binding, true,
                         "git's credential helper is not asked, since a run may write %s",
                         outside.writable);
        else
            ask(vault, &outside, question);
    }
}

/* Git takes only single quotes here, and an empty helper drops those before it. */
static void add_helper(struct buffer *out, const char *url, const char *command)
{
    buffer_format(out, "%s'credential.%s.helper=", out->length ? " " : "", url);
    for (; *command; command++)
        buffer_format(out, *command == '\'' ? "'\\''" : "%c", *command);
    buffer_add_byte(out, '\'');
}

/*
 * Any password but the placeholder would be refused. A helper of the user's may still know the
 * name that goes with it, unless that one reads a store which the run cannot.
 */
static void format_variable_helper(struct buffer *out, const struct vault *vault, const char *name)
{
    buffer_format(out,
                  "test -n \"$%s\" || return 0; asked=$(cat); "
                  "printf \"%%s\\n\" \"$asked\" | grep -q ^username= || ",
                  name);
    if (!vault->git_stores)
        buffer_add_text(out, "printf \"%s\\n\" \"$asked\" | GIT_CONFIG_PARAMETERS= GIT_ASKPASS= "
                             "GIT_TERMINAL_PROMPT=0 git credential fill 2>/dev/null | "
                             "grep ^username= || ");
    buffer_format(out, "echo username=x-access-token; printf \"password=%%s\\n\" \"$%s\"", name);
}

/* Each does nothing when git tells it to store or erase. */
static void format_helper(struct buffer *out, const struct vault *vault,
                          const struct vault_entry *entry)
{
    const struct bound_secret *secret = &entry->secret;

    buffer_add_text(out, "!f() { test \"$1\" = get || return 0; ");
    if (entry->user) {
        buffer_add_text(out, "printf \"username=%s\\npassword=%s\\n\" ");
        text_quote(out, entry->user);
        buffer_add_byte(out, ' ');
        text_quote(out, secret->placeholder);
    } else if (secret->binding->kind == BINDING_ENV) {
        format_variable_helper(out, vault, secret->variable);
    } else {
        buffer_add_text(out, "git credential-store --file ");
        text_quote(out, secret->file);
        buffer_add_text(out, " get");
    }
    buffer_add_text(out, "; }; f");
}

void vault_add_git_helpers(const struct vault *vault, struct buffer *out)
{
    AUTO_BUFFER struct buffer cleared = {0};

    for (size_t i = 0; vault && i < vault->count; i++) {
        const struct vault_entry *entry = vault->entries[i];
        const struct bound_secret *secret = &entry->secret;
        const char *format = secret->binding->format;
        bool is_gits = entry->user || (format && text_equal(format, "logins"));
        AUTO_BUFFER struct buffer command = {0};

        if (is_gits || !format)
            format_helper(&command, vault, entry);
        for (size_t k = 0; k < secret->host_count; k++) {
            AUTO_FREE char *url = url_of(&secret->hosts[k]);

            if (url && (command.length || vault->git_stores) && !string_list_has(&cleared, url)) {
                add_helper(out, url, "");
                string_list_add(&cleared, url);
            }
            if (url && command.length)
                add_helper(out, url, command.data);
        }
    }
}
