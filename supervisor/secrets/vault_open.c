/* Fills the vault before the run begins, from sysgate's environment and from files. */
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "helpers/reader/client.h"
#include "rules/masks.h"
#include "rules/secret_advice.h"
#include "supervisor/secrets/vault_parts.h"

/* One line of [secrets], while it is being read. */
struct secret_source {
    struct vault *vault;
    struct ruleset *ruleset;
    struct binding *binding;
    const struct vault_file *file; /* or NULL */
    char *real;                    /* the path of what has been read, until that is kept */
    struct buffer text;
    struct credentials found;
    struct error error;
};

static void taking_free(struct secret_source *taking)
{
    free(taking->real);
    buffer_free(&taking->text);
    credentials_free(&taking->found);
}

char *vault_name_file(const struct ruleset *ruleset, const char *path)
{
    const char *rest = path_beneath(path, ruleset->workspace);

    if (rest)
        return must_copy(rest);
    rest = ruleset->home ? path_beneath(path, ruleset->home) : NULL;
    return rest ? must_format("~/%s", rest) : must_copy(path);
}

static int read_regular(const char *path, struct buffer *out)
{
    AUTO_CLOSE int fd = or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    struct stat status;

    out->limit = LARGEST_MASKED + 1;
    if (fd < 0)
        return fd;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? file_read_all(fd, out) : -EINVAL;
}

static char *beside(const char *path, const char *name)
{
    return must_format("%.*s%s", (int)(path_base_name(path) - path), path, name);
}

static bool is_in_project(const struct ruleset *ruleset, const char *path)
{
    return path_beneath(path, ruleset->project) &&
           !(ruleset->home && path_beneath(ruleset->home, ruleset->project));
}

/* Settings that no run writes by default, and that came with no project and from no other user. */
static bool is_users_own(const struct secret_source *taking)
{
    const struct ruleset *ruleset = taking->ruleset;
    const char *named = taking->binding->subject, *real = taking->file->path;
    const char *in_home = ruleset->home ? path_beneath(named, ruleset->home) : NULL;
    struct stat status;

    return ((in_home && *in_home == '.') || path_beneath(named, "/etc")) &&
           !is_in_project(ruleset, real) && stat(real, &status) == 0 &&
           (status.st_uid == geteuid() || status.st_uid == 0);
}

static int read_file(struct secret_source *taking, const char *path, const char *format)
{
    taking_free(taking);
    *taking = (struct secret_source){taking->vault, taking->ruleset, taking->binding,
                                     .real = realpath(path, NULL)};

    int result = taking->real ? read_regular(taking->real, &taking->text) : negative_errno();
    AUTO_FREE char *cargo = beside(path, "config.toml");
    AUTO_BUFFER struct buffer settings = {0};

    if (result < 0)
        return error_system(&taking->error, result, "cannot read %s", path);
    if (is_in_project(taking->ruleset, path) && !is_in_project(taking->ruleset, taking->real))
        return error_set(&taking->error, EPERM,
                         "%s is a link out of the project, and a run can make such a link; if it "
                         "is yours, bind its target: file = %s",
                         path, taking->real);
    if (text_equal(format, "toml"))
        read_regular(cargo, &settings);
    taking->found = credentials_find(format, &taking->text, &settings);
    if (taking->found.problem)
        return error_set(&taking->error, EINVAL, "cannot read %s in the format '%s', as %s", path,
                         format, taking->found.problem);
    return 0;
}

static void keep_file(struct secret_source *taking, const char *format)
{
    struct vault_file *file = &taking->vault->files[taking->vault->file_count++];
    *file = (struct vault_file){taking->binding, take_pointer(&taking->real), format};
    string_list_add(&taking->vault->holders, file->path);
    taking->file = file;
}

/* `secret` lacks only its value. `whole` is that of its variable, with `written` in it, or NULL. */
static int add(struct secret_source *taking, struct bound_secret secret,
               const struct credential *credential, const char *whole)
{
    const char *written = credential->place.in_variable ? whole : credential->written;
    AUTO_FREE char *value = spelling_read(credential->place.spelling, written);
    const char *objection = value ? vault_objection(value) : "is not encoded as its tool wants it";

    if (objection)
        return error_set(&taking->error, EINVAL, "%s %s %s",
                         secret.variable ? "the secret" : "a credential in", secret.name,
                         objection);
    secret.value = value;
    secret.binding = taking->binding;
    secret.file = taking->file ? taking->file->path : NULL;

    struct vault_entry *entry = vault_add(taking->vault, &secret, credential->setting);
    if (!entry)
        return error_set(&taking->error, E2BIG, "too many secrets: the limit is %d", MOST_SECRETS);
    entry->hosts_named = credential->hosts ? must_copy(credential->hosts) : NULL;
    entry->written = must_copy(written);
    entry->shown = spelling_write(credential->place.spelling, written, entry->secret.placeholder);
    entry->assigned = whole ? must_copy(whole) : NULL;
    for (char *at = entry->assigned; at && (at = strstr(at, written)); at += strlen(written))
        memmove(at, entry->shown, strlen(written));
    return 0;
}

static struct bound_secret variable_of(const struct binding *binding)
{
    return (struct bound_secret){binding->subject, .hosts = binding->hosts,
                                 .host_count = binding->host_count, .role = TOKEN_STATIC,
                                 .variable = binding->subject};
}

/* Of a URL, only the password is a secret. */
static int take_from_environment(struct secret_source *taking, char *value)
{
    struct credential whole = {.written = value};

    if (strstr(value, "://")) {
        buffer_add_text(&taking->text, value);
        taking->found = credentials_find(FORMAT_ONE_VALUE, &taking->text, NULL);
    }
    return add(taking, variable_of(taking->binding),
               taking->found.count == 1 ? taking->found.items : &whole, value);
}

/* -ENOENT if the folder has no such file, or the file no such variable. */
static int take_from_env_file(struct secret_source *taking, const char *folder)
{
    AUTO_FREE char *path = path_join(folder, ".env");
    int result = read_file(taking, path, "env");

    FOR_EACH_CREDENTIAL(each, &taking->found)
    {
        if (!text_equal(each->setting, taking->binding->subject))
            continue;
        if (taking->vault->was_planted(taking->real, each))
            return error_set(&taking->error, EPERM,
                             "a run set %s in %s, so it may be a stranger's; if it is yours, put "
                             "it in sysgate's environment",
                             each->setting, path);

        AUTO_FREE char *whole = must_copy_bytes(taking->text.data + each->place.value_start,
                                                each->place.value_end - each->place.value_start);
        keep_file(taking, "env");
        ruleset_bind_file(taking->ruleset, taking->binding, path, "env");
        return add(taking, variable_of(taking->binding), each, whole);
    }
    return result ?: -ENOENT;
}

/* gh stops at settings that it cannot read, even with a token in a variable. */
static void show_settings_of_gh(struct secret_source *taking, const char *hosts_file)
{
    const char *moved = getenv("GH_CONFIG_DIR"), *base = getenv("XDG_CONFIG_HOME");
    AUTO_FREE char *hosts = hosts_file               ? must_copy(hosts_file)
                            : moved && *moved == '/' ? path_join(moved, "hosts.yml")
                            : base && *base == '/'
                                ? path_join(base, "gh/hosts.yml")
                                : path_join(taking->ruleset->home ?: "/", ".config/gh/hosts.yml");
    AUTO_FREE char *settings = beside(hosts, "config.yml");

    if (!hosts_file)
        ruleset_bind_file(taking->ruleset, taking->binding, hosts, "gh");
    ruleset_bind_file(taking->ruleset, taking->binding, settings, "gh");
}

static int take_variable(struct secret_source *taking)
{
    const struct ruleset *ruleset = taking->ruleset;
    const char *name = taking->binding->subject;
    char *value = getenv(name);

    if (fnmatch("@(GH|GITHUB)?(_ENTERPRISE)_TOKEN", name, FNM_EXTMATCH) == 0)
        show_settings_of_gh(taking, NULL);
    if (value && *value)
        return take_from_environment(taking, value);

    /* The project's comes first, since a run in a folder of it can make the workspace's. */
    int result = take_from_env_file(taking, ruleset->project);
    if (result == -ENOENT)
        result = take_from_env_file(taking, ruleset->workspace);
    return result != -ENOENT
               ? result
               : error_set(&taking->error, ENOENT,
                           "the secret %s is not set, in sysgate's environment or in %s/.env", name,
                           ruleset->project);
}

/* Whether a host of the line is the one that the file names, but for a port that it leaves out. */
static bool takes_in(const struct bound_host *line, const struct bound_host *named, bool has_port)
{
    const struct host_pattern *host = &named->pattern;
    const struct endpoint endpoint = {
        host->type == HOST_NETWORK ? ENDPOINT_ADDRESS : ENDPOINT_NAME, host->network.address,
        has_port ? host->ports.low : line->pattern.ports.low, host->name};

    return bound_host_fits(line, &endpoint);
}

/* Hosts after the arrow are the only ones. They are also for a credential that names none. */
static size_t choose_hosts(const struct binding *binding, const char *named,
                           struct bound_host out[MOST_BOUND_HOSTS])
{
    AUTO_FREE char *list = must_copy(named);
    size_t count = 0;

    if (!*named || (binding->written_count && mask_format_is_oauth(binding->format))) {
        for (; count < binding->written_count; count++)
            out[count] = binding->hosts[count];
        return count;
    }
    for (char *rest = list, *word; count < MOST_BOUND_HOSTS && (word = strsep(&rest, " "));) {
        bool has_port = fnmatch("*:+([0-9])", word, FNM_EXTMATCH) == 0;
        struct bound_host host;
        struct error ignored;

        if (strpbrk(word, "*?\\") || bound_host_parse(word, HTTPS_PORT, &host, &ignored) < 0)
            continue;
        if (!binding->written_count)
            out[count++] = host;
        for (size_t i = 0; i < binding->written_count && count < MOST_BOUND_HOSTS; i++)
            if (takes_in(&binding->hosts[i], &host, has_port))
                out[count++] = binding->hosts[i];
    }
    return count;
}

static void plan_question(struct secret_source *taking, const struct bound_host *host)
{
    struct vault *vault = taking->vault;

    if (vault->question_count < COUNT_OF(vault->questions))
        vault->questions[vault->question_count++] = (struct vault_question){taking->file, *host};
}

static bool has_own_line(const struct ruleset *ruleset, const char *variable)
{
    for (size_t i = 0; i < ruleset->binding_count; i++)
        if (ruleset->bindings[i].kind == BINDING_ENV &&
            text_equal(ruleset->bindings[i].subject, variable))
            return true;
    return false;
}

/*
 * Whoever wrote the file would say where a secret goes, what the run may connect to, and as whom.
 * Returns 1 to follow that, 0 to pass the credential over, or an error.
 */
static int heed_hosts(struct secret_source *taking, const struct credential *credential,
                      const char *name)
{
    const char *variable = credential->place.in_variable ? credential->written : NULL;
    bool draws_on_others = variable || credential->place.use == USE_HELPER;

    if (taking->binding->written_count && (*credential->hosts || variable))
        return 1;
    if (variable && text_equal(advice_hosts_of(variable) ?: "", credential->hosts))
        return 1;
    if (variable && !is_users_own(taking) && has_own_line(taking->ruleset, variable))
        return 0;
    if (draws_on_others && !is_users_own(taking))
        return error_set(&taking->error, EPERM,
                         "%s would send %s%s to %s, and others can write such a file; if that is "
                         "right, name the host: file = %s -> %s",
                         name, variable ? "$" : "your login from git's credential helper",
                         variable ?: "", credential->hosts, name, credential->hosts);
    if ((!variable && is_users_own(taking)) ||
        !taking->vault->was_planted(taking->file->path, credential))
        return 1;
    vault_remark(taking->vault, taking->binding, false,
                 "a run set the credential %s%s in %s, so it is not bound%s",
                 *credential->hosts ? "for " : "",
                 *credential->hosts ? credential->hosts : credential->setting, name,
                 *credential->hosts ? "; if it is right, name the host after \"->\"" : "");
    return 0;
}

static int take_credential(struct secret_source *taking, const struct credential *credential)
{
    AUTO_FREE struct bound_host *hosts = must_allocate(MOST_BOUND_HOSTS, sizeof *hosts);
    AUTO_FREE char *name = vault_name_file(taking->ruleset, taking->binding->subject);
    enum credential_use use = credential->place.use;
    const char *variable = credential->place.in_variable ? credential->written : NULL;
    struct bound_secret secret = {variable ?: name, .hosts = hosts,
                                  .host_count =
                                      choose_hosts(taking->binding, credential->hosts, hosts),
                                  .role = (enum token_role)use, .variable = variable};
    const char *whole = variable ? getenv(variable) : NULL;

    _Static_assert((int)USE_STATIC == TOKEN_STATIC && (int)USE_REFRESH == TOKEN_REFRESH, "alike");
    if (!secret.host_count || (use > USE_STATIC && use != USE_HELPER))
        return 0;
    if (variable && (!whole || !*whole))
        return has_own_line(taking->ruleset, variable)
                   ? 0
                   : error_set(&taking->error, EINVAL, "%s names the variable %s, which is not set",
                               name, variable);

    int result = heed_hosts(taking, credential, name);
    if (result <= 0)
        return result;
    if (use == USE_REFRESH)
        secret.refresh_path =
            text_equal(taking->file->format, "claude") ? "/v1/oauth/token" : "/oauth/token";
    if (use == USE_HELPER) {
        plan_question(taking, hosts);
    } else if (add(taking, secret, credential, whole) < 0) {
        vault_remark(taking->vault, taking->binding, false, "%s, so it is not bound",
                     taking->error.text);
        return 0;
    }
    for (size_t i = 0; result >= 0 && i < secret.host_count; i++)
        result = ruleset_bind_host(taking->ruleset, taking->binding, &hosts[i], &taking->error);
    return result;
}

static void remark_on_emptiness(struct secret_source *taking)
{
    const struct binding *binding = taking->binding;
    const char *rest = binding->written_count ? "for those hosts"
                                              : "for a host that it names; name one after \"->\"";

    FOR_EACH_CREDENTIAL(each, &taking->found)
    if (each->place.in_variable && has_own_line(taking->ruleset, each->written))
        return;
    if (text_equal(binding->format, "gh") && !taking->found.count)
        rest = "in it; if gh keeps yours in a key ring, set GH_TOKEN=$(gh auth token) and bind "
               "that: env = GH_TOKEN -> api.github.com github.com";
    vault_remark(taking->vault, binding, false, "%s has no credential %s", binding->subject, rest);
}

static int take_file(struct secret_source *taking)
{
    const struct binding *binding = taking->binding;
    const struct vault *vault = taking->vault;
    size_t before = vault->count + vault->question_count + vault->remark_count;
    int result = read_file(taking, binding->subject, binding->format);

    if (result == 0)
        keep_file(taking, binding->format);
    FOR_EACH_CREDENTIAL(each, &taking->found)
    result = result ?: take_credential(taking, each);
    if (result < 0)
        return result;
    if (text_equal(binding->format, "gh"))
        show_settings_of_gh(taking, binding->subject);
    for (size_t i = 0; text_equal(binding->format, MASK_FORMAT_GIT) && i < binding->written_count;
         i++)
        plan_question(taking, &binding->hosts[i]);
    if (before == vault->count + vault->question_count + vault->remark_count)
        remark_on_emptiness(taking);
    return 0;
}

struct vault *vault_open(struct ruleset *ruleset, planting_test *was_planted)
{
    struct vault *vault = NULL;

    for (size_t i = 0; i < ruleset->binding_count; i++) {
        struct binding *binding = &ruleset->bindings[i];

        if (binding->kind == BINDING_SSH)
            continue;
        if (!vault) {
            vault = must_allocate(1, sizeof *vault);
            vault->ruleset = ruleset;
            vault->was_planted = was_planted;
            pthread_mutex_init(&vault->lock, NULL);
        }

        CLEANUP(taking_free) struct secret_source taking = {vault, ruleset, .binding = binding};
        if ((binding->kind == BINDING_ENV ? take_variable : take_file)(&taking) < 0)
            vault_remark(vault, binding, true, "%s", taking.error.text);
    }
    /* It has seen the values, and the run may never need it. */
    if (vault)
        reader_dismiss();
    return vault;
}
