/* Finds where each host is and which keys it has, by the files that no run could have written. */
#include "supervisor/ssh/settings.h"

#include <arpa/inet.h>
#include <glob.h>

#include "base/array.h"
#include "base/fold.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/bindings.h"
#include "supervisor/resolve/temp.h"
#include "supervisor/ssh/ssh_helper.h"

enum {
    DEEPEST_INCLUDE = 16, /* ssh's own limit */
    MOST_FILES = 1000,    /* for one host, each counted as often as it is included */
    MOST_KNOWN_BYTES = 32 << 20,
};

struct settings_reading {
    const struct gate *gate;
    struct ssh_access *access;
    const char *home;
    struct ssh_helper helper;
    struct buffer known_files; /* that have been read: a string list */
    struct error *error;
};

/* What the settings say of one host. The first value of each key counts. */
struct host_settings {
    const char *typed;
    char *name, *port, *key_alias, *agent;
    struct buffer known_files, revoked_files; /* as they were written: string lists */
    size_t file_count;
};

enum applying {
    DOES_NOT_APPLY,
    MAY_APPLY,
    APPLIES,
};

struct option_word {
    struct field key, value;
    enum applying applies;
};

static void host_settings_free(struct host_settings *search)
{
    free(search->name);
    free(search->port);
    free(search->key_alias);
    free(search->agent);
    buffer_free(&search->known_files);
    buffer_free(&search->revoked_files);
}

/* Expands "~/", ${NAME}, and those of ssh's tokens that do not depend on a connection. */
static char *expand(const struct settings_reading *reading, const char *host, const char *text)
{
    struct buffer out = {0};

    if (text_after(text, "~/")) {
        buffer_add_text(&out, reading->home);
        text++;
    }
    while (*text) {
        const char *end = text_after(text, "${") ? strchr(text, '}') : NULL;

        if (end) {
            AUTO_FREE char *name = must_copy_bytes(text + 2, (size_t)(end - text - 2));

            buffer_add_text(&out, getenv(name) ?: "");
            text = end + 1;
        } else if (*text == '%' && text[1] && strchr("dhi%", text[1])) {
            if (*++text == 'i')
                buffer_format(&out, "%u", getuid());
            else
                buffer_add_text(&out, *text == 'd' ? reading->home : *text == 'h' ? host : "%");
            text++;
        } else {
            buffer_add_byte(&out, *text++);
        }
    }
    return buffer_take(&out);
}

static void warn(struct settings_reading *reading, const char *path, const char *cause)
{
    AUTO_FREE char *warning = must_format("%s has no say in what is signed, since %s", path, cause);

    string_list_add_once(&reading->access->warnings, warning);
}

/*
 * Adds the file's text, unless it is missing or cannot be trusted. The run may then read it too.
 * Returns its real path, which the caller frees, or NULL.
 */
static char *read_trusted(struct settings_reading *reading, const char *path, struct buffer *text)
{
    struct stat status;

    if (*path != '/' || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;

    AUTO_FREE char *real = followed_trusted_path(reading->gate, path);
    if (!real) {
        warn(reading, path, "the rules let a run write it or deny reading it");
    } else if (temp_holds(reading->gate->files.temp, real)) {
        warn(reading, path, "a run of any project could have made it in that temp folder");
    } else if (!followed_read_keyless(real, text)) {
        warn(reading, path, "it is unreadable, has a private key or is larger than 8 MiB");
    } else {
        if (reading->access->host_count)
            string_list_add_once(&reading->access->files, real);
        return take_pointer(&real);
    }
    return NULL;
}

/* Each line in `text` is a public key. A binary list yields none, and is left to ssh. */
static void add_revoked(struct buffer *known_hosts, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));)
        buffer_format(known_hosts, "@revoked * %s\n", line);
}

static int read_config(struct settings_reading *reading, struct host_settings *search,
                       const char *path, const char *folder, enum applying applies, int depth);

/* ssh lists the folder that a wildcard is in. */
static void allow_listing(struct settings_reading *reading, const char *pattern)
{
    AUTO_FREE char *folders = must_copy_bytes(pattern, (size_t)(path_base_name(pattern) - pattern));
    glob_t found = {0};

    if (reading->access->host_count && strpbrk(path_base_name(pattern), "*?["))
        glob(folders, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *real = followed_trusted_path(reading->gate, found.gl_pathv[i]);

        if (real)
            string_list_add_once(&reading->access->files, real);
    }
    globfree(&found);
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int include(struct settings_reading *reading, struct host_settings *search,
                   const char *written, const char *folder, enum applying applies, int depth)
{
    AUTO_FREE char *expanded = expand(reading, search->name ?: search->typed, written);
    AUTO_FREE char *pattern = *expanded == '/' ? must_copy(expanded) : path_join(folder, expanded);
    glob_t found = {0};
    int result = 0;

    allow_listing(reading, pattern);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        result = read_config(reading, search, found.gl_pathv[i], folder, applies, depth + 1);
    globfree(&found);
    return result;
}

static char **slot_of(struct host_settings *search, const char *key)
{
    return text_equal(key, "hostname")        ? &search->name
           : text_equal(key, "port")          ? &search->port
           : text_equal(key, "hostkeyalias")  ? &search->key_alias
           : text_equal(key, "identityagent") ? &search->agent
                                              : NULL;
}

/* A file of keys says itself which host has which, so it counts even where its line may not. */
static void take_setting(struct settings_reading *reading, struct host_settings *search,
                         const char *path, const struct option_word *setting)
{
    const char *key = setting->key.data, *value = setting->value.data;
    char **slot = slot_of(search, key);

    if (!slot) {
        string_list_add(text_equal(key, "revokedhostkeys") ? &search->revoked_files
                                                           : &search->known_files,
                        value);
    } else if (!*slot && setting->applies == APPLIES) {
        *slot = must_copy(value);
    } else if (!*slot && *search->typed != '*') {
        AUTO_FREE char *line = must_format("\"%s %s\" in %s", key, value, path);

        warn(reading, line, "only ssh can tell whether its Match block applies");
    }
}

static int list_settings(struct settings_reading *reading, const struct host_settings *search,
                         const struct buffer *text, size_t named_at, struct buffer *reply)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY;
    AUTO_FREE char *offset = must_format("%zu", named_at);

    message_add_text(&job, JOB_SSH_SETTINGS);
    message_add(&job, buffer_text(text), text->length);
    message_add_text(&job, search->typed);
    message_add_text(&job, search->name ?: "");
    message_add_text(&job, offset);
    return ssh_helper_ask(&reading->helper, &job, reply, NULL, 0, reading->error);
}

/* It applies no more than the line that included its file. */
static bool next_setting(const struct buffer *reply, size_t *at, enum applying outer,
                         struct option_word *out)
{
    struct field says;

    if (!message_next(reply, at, &out->key) || !message_next(reply, at, &out->value) ||
        !message_next(reply, at, &says))
        return false;
    out->applies = text_equal(says.data, YES)              ? outer
                   : outer && text_equal(says.data, MAYBE) ? MAY_APPLY
                                                           : DOES_NOT_APPLY;
    return true;
}

/* ssh reads every include, even one in a block for another host. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is capped
static int read_config(struct settings_reading *reading, struct host_settings *search,
                       const char *path, const char *folder, enum applying applies, int depth)
{
    AUTO_BUFFER struct buffer text = {0}, reply = MESSAGE_EMPTY;
    struct option_word setting;

    if (depth > DEEPEST_INCLUDE || ++search->file_count > MOST_FILES)
        return error_set(reading->error, ELOOP, "%s: ssh's settings include too many files", path);

    AUTO_FREE char *real = read_trusted(reading, path, &text);
    if (!real)
        return 0;
    string_list_add_once(&reading->access->settings, real);

    int result = list_settings(reading, search, &text, 0, &reply);
    for (size_t at = 0; result == 0 && next_setting(&reply, &at, applies, &setting);) {
        const char *name = search->name;

        if (text_equal(setting.key.data, "include"))
            result = include(reading, search, setting.value.data, folder, setting.applies, depth);
        else if (setting.applies)
            take_setting(reading, search, path, &setting);
        /* A later "Match host" goes by the new name. Each setting keeps its place in the reply. */
        if (result == 0 && name != search->name)
            result = list_settings(reading, search, &text, at, &reply);
    }
    return result;
}

static int read_configs(struct settings_reading *reading, struct host_settings *search)
{
    AUTO_FREE char *folder = path_join(reading->home, ".ssh"), *own = path_join(folder, "config");

    return read_config(reading, search, own, folder, APPLIES, 0)
               ?: read_config(reading, search, SSH_SYSTEM_CONFIG, "/etc/ssh", APPLIES, 0);
}

static void read_keys(struct settings_reading *reading, const char *host, const char *written,
                      bool revoked)
{
    AUTO_FREE char *path = expand(reading, host, written);
    AUTO_BUFFER struct buffer text = {0};

    if (string_list_has(&reading->known_files, path))
        return;
    string_list_add(&reading->known_files, path);

    AUTO_FREE char *real = read_trusted(reading, path, &text);
    if (real && revoked)
        add_revoked(&reading->access->known_hosts, text.data);
    else if (real)
        buffer_format(&reading->access->known_hosts, "%s\n", buffer_text(&text));
}

/* NULL where the setting leaves it to SSH_AUTH_SOCK. */
static char *agent_of(const struct settings_reading *reading, const struct host_settings *search,
                      const char *host)
{
    const char *written = search->agent ?: "";
    bool is_variable = *written == '$' && written[1] != '{';
    AUTO_FREE char *path = expand(reading, host, is_variable ? getenv(written + 1) ?: "" : written);

    return *path == '/' ? take_pointer(&path) : NULL;
}

static int locate(struct settings_reading *reading, struct ssh_host *host)
{
    CLEANUP(host_settings_free) struct host_settings search = {.typed = host->typed};
    int result = read_configs(reading, &search);
    long port = search.port ? strtol(search.port, NULL, 10) : 0;

    if (host->port == SSH_PORT && port > 0 && port <= UINT16_MAX)
        host->port = (int)port;
    host->name = fold_ascii_text(expand(reading, host->typed, search.name ?: "%h"));
    host->principal = fold_ascii_text(must_copy(search.key_alias ?: host->name));
    host->known_as = search.key_alias || host->port == SSH_PORT
                         ? must_copy(host->principal)
                         : must_format("[%s]:%d", host->name, host->port);
    host->agent = agent_of(reading, &search, host->name);
    FOR_EACH_STRING(file, &search.known_files)
        read_keys(reading, host->name, file, false);
    FOR_EACH_STRING(file, &search.revoked_files)
        read_keys(reading, host->name, file, true);
    return result;
}

/* 1 if it is, 0 if not. */
static int is_known(struct settings_reading *reading, const char *name)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;
    struct field answer;

    message_add_text(&job, JOB_SSH_KNOWN);
    message_add_text(&job, buffer_text(&reading->access->known_hosts));
    message_add_text(&job, name);
    return ssh_helper_ask(&reading->helper, &job, &reply, &answer, 1, reading->error)
               ?: text_equal(answer.data, YES);
}

/* For a port that known_hosts says nothing of, ssh goes by the host's plain entry. */
static int look_up(struct settings_reading *reading, struct ssh_host *host)
{
    int known = is_known(reading, host->known_as);

    if (known == 0 && !text_equal(host->known_as, host->principal) &&
        (known = is_known(reading, host->principal)) > 0) {
        free(host->known_as);
        host->known_as = must_copy(host->principal);
    }
    host->is_known = known > 0;
    return known < 0 ? known : 0;
}

static int read_all(struct settings_reading *reading)
{
    static const char *const usual[] = {"~/.ssh/known_hosts", "~/.ssh/known_hosts2",
                                        "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"};
    CLEANUP(host_settings_free) struct host_settings anywhere = {.typed = "*"};
    struct ssh_access *access = reading->access;
    int result = access->commits ? read_configs(reading, &anywhere) : 0;

    access->agent = agent_of(reading, &anywhere, "");
    for (size_t i = 0; access->host_count && i < COUNT_OF(usual); i++)
        read_keys(reading, "", usual[i], false);
    for (size_t i = 0; result == 0 && i < access->host_count; i++)
        result = locate(reading, &access->hosts[i]);
    if (result == 0 && access->known_hosts.overflowed)
        return error_set(reading->error, E2BIG, "the known_hosts files have more than %d MiB",
                         MOST_KNOWN_BYTES >> 20);
    for (size_t i = 0; result == 0 && i < access->host_count; i++)
        result = look_up(reading, &access->hosts[i]);
    return result;
}

static char *spell_host(const struct host_pattern *host)
{
    const struct in6_addr *address = &host->network.address;
    char text[INET6_ADDRSTRLEN];

    if (host->type != HOST_NETWORK)
        return must_copy(host->type == HOST_LOOPBACK ? "localhost" : host->name);
    return must_copy(IN6_IS_ADDR_V4MAPPED(address)
                         ? inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof text)
                         : inet_ntop(AF_INET6, address, text, sizeof text));
}

static void add_line(struct ssh_access *access, const struct binding *line, const char *rule)
{
    if (line->commits)
        access->commits = access->commits ?: must_copy(rule);
    for (const struct bound_host *at = line->hosts; at < line->hosts + line->host_count; at++) {
        access->hosts = array_grow(access->hosts, access->host_count, sizeof *access->hosts);
        access->hosts[access->host_count++] = (struct ssh_host){
            must_copy(rule), spell_host(&at->pattern), .port = at->pattern.ports.low};
    }
}

int ssh_settings_read(struct gate *gate, struct error *error)
{
    const struct ruleset *set = gate->ruleset;

    for (const struct binding *at = set->bindings; at < set->bindings + set->binding_count; at++) {
        if (at->kind != BINDING_SSH)
            continue;

        AUTO_FREE char *rule =
            must_format("%s:%u", set->sources[at->origin.source].name, at->origin.line);
        gate->ssh = gate->ssh ?: must_allocate(1, sizeof *gate->ssh);
        add_line(gate->ssh, at, rule);
    }
    if (!gate->ssh)
        return 0;
    gate->ssh->known_hosts.limit = MOST_KNOWN_BYTES;

    /* Under --user the keys are still the starter's, and so is the say on which host is which. */
    struct settings_reading reading = {gate, gate->ssh, set->starters_home ?: set->home ?: "/",
                              SSH_HELPER_IDLE, .error = error};
    int result = read_all(&reading);
    ssh_helper_stop(&reading.helper);
    buffer_free(&reading.known_files);
    return result;
}
