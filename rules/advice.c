/* What a person should know about an objection. None of this bears on a verdict. */
#include "rules/advice.h"

#include <ctype.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/temp_name.h"
#include "base/text.h"

enum {
    MKSTEMP_LENGTH = 6,
    SHORTEST_STEM = 3,
};

#define USES_KEYS "whoever connects there can sign and log in with your keys"

static const char runs_commands[] = "whoever connects there can run any command outside sysgate";

static const struct {
    const char *glob, *warning;
} hazards[] = {
    {"unix:*@(docker|podman|containerd|crio|buildkit|libvirt|snapd|lxd|incus)*", runs_commands},
    {"unix:*@(/bus|dbus*|/systemd/private|/io.systemd.Manager)", runs_commands},
    {"unix:*@(/tmux-|/screen/|/.screen/|/zellij|/kitty|/wezterm/)*", runs_commands},
    {"unix:*@(/nvim|/emacs|/vscode-ipc-|/sway-ipc|/i3/ipc|/hypr/|/.X11-unix/)*", runs_commands},
    /* Docker, and the debuggers of Chrome and Node. */
    {"!(unix:*):@(2375|2376|9222|9229)", runs_commands},
    {"unix:*@(/ssh-*/agent.|ssh-agent|/.ssh/agent/|gpg-agent.ssh|/keyring/ssh|/gcr/"
     "ssh|openssh_agent|"
     "/.1password/agent.sock)*",
     USES_KEYS "; --secret ssh=HOST lends them for one host"},
    {"unix:*gpg-agent*", USES_KEYS},
};

static bool matches(const char *glob, const char *text)
{
    return fnmatch(glob, text, FNM_EXTMATCH) == 0;
}

const char *advice_reason(const struct ruling *ruling)
{
    if (ruling->by_default)
        return "no rule allows it";
    return ruling->statement ? ruling->statement->reason : NULL;
}

/* "tmux -S" gives its socket any name. TMUX starts with that of the server we were started in. */
static bool is_own_tmux(const char *endpoint)
{
    const char *path = text_after(endpoint, "unix:"), *server = getenv("TMUX");
    const char *rest = path && server ? text_after(server, path) : NULL;

    return rest && *rest == ',';
}

const char *advice_warning(const char *endpoint)
{
    if (is_own_tmux(endpoint))
        return runs_commands;
    for (size_t i = 0; i < COUNT_OF(hazards); i++)
        if (matches(hazards[i].glob, endpoint))
            return hazards[i].warning;
    return NULL;
}

bool advice_is_ssh_key(const char *path)
{
    return strstr(path, "/.ssh/") && !strstr(path, "/.ssh/conf") &&
           !matches("@(*.pub|*.conf|*config|known_hosts*|authorized_keys*|allowed_signers)",
                    path_base_name(path));
}

/* A date or a capital inside a name does not make it a temp file's. */
static bool find_random_part(const char *name, struct shape *shape)
{
    const char *last = strrchr(name, '.');
    bool labelled = strcasestr(name, "tmp") || matches("*temp[!a-z]*", name);
    bool templated = last && strlen(last + 1) == MKSTEMP_LENGTH && !matches(".+([a-z])", last);

    if (!temporary_shape(name, labelled || templated, false, shape))
        return false;
    if (!labelled && strpbrk(name + shape->stem, ".-"))
        return false;
    /* Words that underscores join to it are not random. */
    for (size_t at = shape->stem; islower((unsigned char)name[at]) || name[at] == '_'; at++)
        if (name[at] == '_' && strlen(name + at) > MKSTEMP_LENGTH)
            shape->stem = at + 1;
    return true;
}

bool advice_is_temp_name(const char *path)
{
    struct shape shape;

    return find_random_part(path_base_name(path), &shape);
}

/* In "a.json.tmp.4711", the length of "a.json", to which it will be renamed; 0 in "tmp.4711". */
static size_t final_name_length(const char *name, size_t stem)
{
    while (stem && strchr(".-_", name[stem - 1]))
        stem--;
    if (stem >= strlen("tmp") &&
        strncasecmp(name + stem - strlen("tmp"), "tmp", strlen("tmp")) == 0)
        return final_name_length(name, stem - strlen("tmp"));
    return stem > SHORTEST_STEM && strchr(".-_", name[stem]) ? stem : 0;
}

/* One that holds the files of many programs, and so is never to be opened whole. */
static bool is_shared_folder(const char *pattern)
{
    return matches("@(~|~/.@(cache|config|local|local/share|local/state))", pattern) ||
           (*pattern == '/' && !strchr(pattern + 1, '/')) ||
           matches("@(/var|/dev|/home|/run/user)/+([!/])", pattern);
}

/* "config.lock" beside "config" is written first, and then takes its place. */
static bool add_with_original(const struct policy *policy, const char *path, struct buffer *pattern)
{
    if (!matches("?*.@(lock|tmp|new)", path_base_name(path)))
        return false;

    const char *suffix = strrchr(path, '.');
    AUTO_FREE char *original = must_copy_bytes(path, (size_t)(suffix - path));
    struct stat status;

    if (stat(original, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    policy_path_pattern(policy, original, pattern);
    buffer_format(pattern, "{,%s}", suffix);
    return true;
}

/* Adds nothing if there is no stem, since a wildcard would then match all else in the folder. */
static void add_like_names(const struct policy *policy, const char *path, const struct shape *shape,
                           struct buffer *pattern)
{
    const char *name = path_base_name(path);
    size_t kept = final_name_length(name, shape->stem);
    AUTO_FREE char *stem = must_copy_bytes(path, (size_t)(name - path) + (kept ?: shape->stem));

    if (shape->stem <= strspn(name, ".-_"))
        return;
    policy_path_pattern(policy, stem, pattern);
    buffer_add_text(pattern, kept || strchr(".-_", name[shape->stem - 1]) ? "*" : shape->glob);
}

char *advice_like_names(const struct policy *policy, const char *path)
{
    struct buffer pattern = {0};
    struct shape shape;

    if (find_random_part(path_base_name(path), &shape))
        add_like_names(policy, path, &shape, &pattern);
    return pattern.length ? buffer_take(&pattern) : NULL;
}

bool advice_for_temp_name(const struct policy *policy, const struct ruling *ruling,
                          const char *path, struct buffer *out)
{
    const char *name = path_base_name(path);
    size_t start = (size_t)(name - path);
    AUTO_BUFFER struct buffer pattern = {0};
    struct ruling objection = *ruling;
    struct shape shape;

    if (ruling->by_default && add_with_original(policy, path, &pattern)) {
        policy_remedy(policy, ruling, KIND_WRITE, buffer_text(&pattern), out);
        return true;
    }
    if (start <= 1 || !find_random_part(name, &shape))
        return false;

    AUTO_FREE char *folder = must_copy_bytes(path, start - 1);

    policy_path_pattern(policy, folder, &pattern);
    if (final_name_length(name, shape.stem) || !ruling->by_default ||
        is_shared_folder(buffer_text(&pattern))) {
        buffer_truncate(&pattern, 0);
        add_like_names(policy, path, &shape, &pattern);
        if (!pattern.length)
            return true;
        objection.on_the_way = true; /* a wildcard lifts no built-in rule; an exception does */
    }
    policy_remedy(policy, &objection, KIND_WRITE, buffer_text(&pattern), out);
    return true;
}
