/* What one recorded call needed. The table of operations mirrors what each handler judges. */
#include "tools/learn/recall_record.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/guarded.h"
#include "rules/syscalls.h"
#include "supervisor/calls/exec/format.h"
#include "supervisor/guarded/guarded.h"
#include "supervisor/network/address.h"
#include "tools/learn/learn.h"

/* One record on its way to becoming needs. */
struct record_reading {
    struct recall *recall;
    const struct entry *entry;
    const struct operation *operation;
    struct need common;
    struct recalled *out;
};

enum path_effect {
    CREATES = 1 << 0,
    REMOVES = 1 << 1,
    FOLDER = 1 << 2,
    PROBES = 1 << 3,
};

struct operation {
    const char *name;
    void (*read)(struct record_reading *reading);
    enum kind kind;
    unsigned effects;
};

const char *recall_text(const struct entry *entry, const char *key, struct buffer *out)
{
    buffer_truncate(out, 0);
    return entry_bytes(entry, key, out) && out->length ? out->data : NULL;
}

static const char *read_path(const struct record_reading *reading, const char *key,
                             struct buffer *out)
{
    const char *old = reading->recall->old_workspace;

    if (!recall_text(reading->entry, key, out) || out->data[0] != '/')
        return NULL;
    path_normalize(out->data);

    const char *inside = old ? path_beneath(out->data, old) : NULL;
    if (inside) {
        AUTO_FREE char *moved = must_format("%s/%s", reading->recall->workspace, inside);

        path_normalize(moved);
        buffer_truncate(out, 0);
        buffer_add_text(out, moved);
    }
    return out->data;
}

static bool is_foreign(const struct record_reading *reading, enum kind kind, const char *path)
{
    const struct recall *recall = reading->recall;
    bool second = path == recall->to.data;

    return kind <= KIND_EXEC && path && (second || path == recall->path.data) &&
           entry_get(reading->entry, second ? "to_foreign" : "foreign").start;
}

static struct need *add_need(struct record_reading *reading, enum kind kind, const char *path)
{
    struct need *need = &reading->out->needs[reading->out->count++];

    *need = reading->common;
    need->kind = kind;
    need->path = path;
    need->foreign = is_foreign(reading, kind, path);
    return need;
}

static void read_change(struct record_reading *reading)
{
    unsigned effects = reading->operation->effects;
    const char *path = read_path(reading, "path", &reading->recall->path);

    reading->common.creates = effects & CREATES;
    reading->common.removes = effects & REMOVES;
    reading->common.directory = effects & FOLDER;
    if (path)
        add_need(reading, reading->operation->kind, path);
    if (path && effects & REMOVES)
        add_need(reading, KIND_DELETE, path);
}

/* Whatever allows writing allows reading, but a default does not. */
static void read_open(struct record_reading *reading)
{
    const struct entry *entry = reading->entry;
    const char *path = read_path(reading, "path", &reading->recall->path);

    if (!path)
        return;
    if (reading->operation->effects & PROBES && entry_is(entry, "kind", "exec")) {
        add_need(reading, KIND_EXEC, path);
        return;
    }
    if (!entry_is(entry, "access", "read"))
        add_need(reading, KIND_WRITE, path)->creates = entry_get(entry, "created").start;
    if (!entry_is(entry, "access", "write"))
        add_need(reading, KIND_READ, path);
}

static void read_move(struct record_reading *reading)
{
    const char *from = read_path(reading, "path", &reading->recall->path);
    const char *to = read_path(reading, "to", &reading->recall->to);

    if (!from || !to)
        return;
    add_need(reading, KIND_WRITE, to)->creates = true;
    reading->common.removes = reading->common.renames = reading->operation->effects & REMOVES;
    add_need(reading, KIND_WRITE, from);
    if (reading->common.removes)
        add_need(reading, KIND_DELETE, from);
}

/* The log names only the program, so what else the kernel loaded is read from the file as it is. */
static const char *interpreter_of(struct recall *recall, const char *program)
{
    char **known = map_find(&recall->interpreters, program, strlen(program));

    if (!known && recall->interpreters.count < MOST_SUBJECTS) {
        struct stat status;
        struct format format;
        AUTO_CLOSE int fd = stat(program, &status) == 0 && S_ISREG(status.st_mode)
                                ? open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                                : -1;
        bool names_one = fd >= 0 && format_read(fd, &format) == 0 && format.interpreter[0] == '/';

        known = map_add(&recall->interpreters, program, strlen(program));
        *known = names_one ? realpath(format.interpreter, NULL) : NULL;
    }
    return known ? *known : NULL;
}

static char *const *read_arguments(struct recall *recall, const struct entry *entry)
{
    buffer_truncate(&recall->words, 0);
    entry_words(entry, &recall->words);
    free(recall->argv);
    recall->argv = string_list_words(&recall->words);
    return recall->argv[0] ? recall->argv : NULL;
}

static void read_exec(struct record_reading *reading)
{
    const char *path = read_path(reading, "path", &reading->recall->path);
    char *const *argv = path ? read_arguments(reading->recall, reading->entry) : NULL;

    if (path)
        add_need(reading, KIND_EXEC, path);
    if (argv)
        add_need(reading, KIND_COMMAND, path)->argv = argv;
    reading->common.refused = false;
    while (path && reading->out->count < MOST_NEEDS &&
           (path = interpreter_of(reading->recall, path)))
        add_need(reading, KIND_EXEC, path);
}

static bool read_endpoint(struct record_reading *reading, struct endpoint *out)
{
    struct recall *recall = reading->recall;
    const char *address = recall_text(reading->entry, "addr", &recall->address);
    const char *socket = address ? text_after(address, "unix:") : NULL;
    int64_t port;

    if (socket && socket[0] == '@') {
        *out = (struct endpoint){.type = ENDPOINT_ABSTRACT, .name = socket + 1};
        return true;
    }
    if (socket) {
        *out = (struct endpoint){.type = ENDPOINT_UNIX,
                                 .name = read_path(reading, "path", &recall->path)};
        return out->name;
    }
    if (!address || !address_parse(address, &out->address) ||
        !scan_integer(entry_get(reading->entry, "port"), &port) || port < 0 || port > UINT16_MAX)
        return false;
    out->type = ENDPOINT_ADDRESS;
    out->port = (int)port;
    out->name = recall_text(reading->entry, "host", &recall->host);
    if (out->name && entry_get(reading->entry, "proxy_port").start) {
        bool literal = address_parse(out->name, &out->address);

        out->type = literal ? ENDPOINT_ADDRESS : ENDPOINT_NAME;
        out->name = literal ? NULL : out->name;
    }
    return true;
}

static bool is_bound(const struct recall *recall, const struct need *need)
{
    int key[] = {need->endpoint.port, need->datagram};

    return map_find(&recall->ports, key, sizeof key);
}

/* A full queue shows that a server is there. */
static bool went_unanswered(const struct entry *entry)
{
    return entry_get(entry, "error").start && !entry_is(entry, "error", "EAGAIN") &&
           !entry_is(entry, "verdict", "deny");
}

static void read_contact(struct record_reading *reading)
{
    struct recall *recall = reading->recall;
    struct need *common = &reading->common;
    const struct endpoint *endpoint = &common->endpoint;
    enum kind kind = reading->operation->kind;

    if (!read_endpoint(reading, &common->endpoint))
        return;
    common->datagram = entry_is(reading->entry, "protocol", "udp");

    const char *path = endpoint->type == ENDPOINT_UNIX ? endpoint->name : NULL;
    if (path && kind == KIND_LISTEN && !(reading->operation->effects & CREATES))
        return;
    common->binds = recall->as_run && kind == KIND_LISTEN;
    if (path && kind == KIND_LISTEN)
        add_need(reading, KIND_WRITE, path)->creates = true;

    struct need *need = add_need(reading, kind, path);
    need->unanswered = kind == KIND_CONNECT && (path || endpoint->type == ENDPOINT_ABSTRACT) &&
                       went_unanswered(reading->entry);
    if (endpoint->type != ENDPOINT_ADDRESS)
        return;
    if (kind == KIND_CONNECT) {
        need->own |= address_is_loopback(&endpoint->address) && is_bound(recall, need);
        return;
    }
    need->any_port |= !(reading->operation->effects & CREATES) && !is_bound(recall, need);
    if (!entry_get(reading->entry, "error").start)
        map_add(&recall->ports, (int[]){endpoint->port, need->datagram}, 2 * sizeof(int));
}

/* A name that does not exist was a guess from the search list, unless it got a notice. */
static void read_lookup(struct record_reading *reading)
{
    const struct entry *entry = reading->entry;
    const char *name = recall_text(entry, "host", &reading->recall->host);

    reading->common.endpoint = (struct endpoint){.type = ENDPOINT_NAME, .port = -1, .name = name};
    reading->common.probe |=
        entry_is(entry, "rcode", "NXDOMAIN") && !entry_get(entry, "kind").start;
    if (name)
        add_need(reading, KIND_CONNECT, NULL);
}

static void read_request(struct record_reading *reading)
{
    struct recall *recall = reading->recall;
    struct need *common = &reading->common;
    const struct endpoint *endpoint = &common->endpoint;

    common->method = recall_text(reading->entry, "method", &recall->words);
    common->name = recall_text(reading->entry, "url", &recall->to);
    if (!common->method || !common->name || *common->name != '/' ||
        !read_endpoint(reading, &common->endpoint) ||
        (endpoint->type != ENDPOINT_ADDRESS && endpoint->type != ENDPOINT_NAME))
        return;
    buffer_truncate(&recall->to, strcspn(common->name, "?"));
    common->own |= address_is_loopback(&endpoint->address) && is_bound(recall, common);
    add_need(reading, KIND_REQUEST, NULL);
}

static void read_system_call(struct record_reading *reading)
{
    const char *name = recall_text(reading->entry, "name", &reading->recall->words);
    struct error ignored;

    if (name && syscall_parse(name, &ignored) >= 0)
        add_need(reading, KIND_SYSCALL, NULL)->name = name;
}

static const struct operation operations[] = {
    {"open", read_open, KIND_READ, 0},
    {"access", read_open, KIND_READ, PROBES},
    {"exec", read_exec, KIND_EXEC, 0},
    {"mkdir", read_change, KIND_WRITE, CREATES | FOLDER},
    {"mknod", read_change, KIND_WRITE, CREATES},
    {"symlink", read_change, KIND_WRITE, CREATES},
    {"unlink", read_change, KIND_WRITE, REMOVES},
    {"rmdir", read_change, KIND_WRITE, REMOVES | FOLDER},
    {"rename", read_move, KIND_WRITE, REMOVES},
    {"link", read_move, KIND_WRITE, 0},
    {"truncate", read_change, KIND_WRITE, 0},
    {"chmod", read_change, KIND_WRITE, 0},
    {"chown", read_change, KIND_WRITE, 0},
    {"utimes", read_change, KIND_WRITE, 0},
    {"chattr", read_change, KIND_WRITE, 0},
    {"setxattr", read_change, KIND_WRITE, 0},
    {"removexattr", read_change, KIND_WRITE, 0},
    {"getxattr", read_change, KIND_READ, 0},
    {"listxattr", read_change, KIND_READ, 0},
    {"watch", read_change, KIND_READ, 0},
    {"connect", read_contact, KIND_CONNECT, 0},
    {"send", read_contact, KIND_CONNECT, 0},
    {"bind", read_contact, KIND_LISTEN, CREATES},
    {"listen", read_contact, KIND_LISTEN, 0},
    {"request", read_request, KIND_CONNECT, 0},
    {"dns", read_lookup, KIND_CONNECT, 0},
    {"syscall", read_system_call, KIND_SYSCALL, 0},
};

/* These come from the walk, before any rule is asked. The record's rule is then only a remark. */
static bool failed_by_itself(const struct entry *entry)
{
    static const char *const errors[] = {"ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG", "EACCES"};
    struct span error = entry_get(entry, "error");

    for (size_t i = 0; error.start && i < COUNT_OF(errors); i++)
        if (scan_is_text(error, errors[i]))
            return !entry_get(entry, "kind").start;
    return false;
}

static bool path_was_cut(const struct entry *entry)
{
    struct cursor names = scan_array(entry_get(entry, "cut"));

    for (struct span name; scan_next_element(&names, &name);)
        if (scan_is_text(name, "path") || scan_is_text(name, "to"))
            return true;
    return false;
}

/* An ask with nobody to answer is recorded as a denial, so it is the rule that tells. */
static void read_verdict(struct record_reading *reading, const char *rule)
{
    const struct entry *entry = reading->entry;
    bool denied = entry_is(entry, "verdict", "deny") || entry_is(entry, "would", "deny");
    bool asked = entry_get(entry, "asked").start;
    const struct old_rule *old =
        denied ? map_find(&reading->recall->old_rules, rule, strlen(rule)) : NULL;

    if (asked || entry_is(entry, "would", "ask") || (old && old->verdict == VERDICT_ASK))
        reading->out->verdict = VERDICT_ASK;
    else
        reading->out->verdict = denied ? VERDICT_DENY : VERDICT_ALLOW;
    reading->common.by_content = entry_get(entry, "by_content").start;
    reading->common.refused =
        denied && (!old || !old->is_default || (asked && !entry_is(entry, "asked", "timeout")));
}

void recall_record(struct recall *recall, const struct entry *entry, struct recalled *out)
{
    struct record_reading reading = {.recall = recall, .entry = entry, .out = out};
    struct span op = entry_get(entry, "op");

    placement_follow(&recall->placement, entry,
                     scan_is_text(op, "exec") ? read_path(&reading, "cwd", &recall->path) : NULL);
    reading.common.under = recall->placement.under;
    reading.common.folders = recall->placement.folders;
    for (size_t i = 0; !reading.operation && i < COUNT_OF(operations); i++)
        if (scan_is_text(op, operations[i].name))
            reading.operation = &operations[i];
    recall->limited |= !reading.operation && scan_is_text(op, "limit");
    if (!reading.operation || failed_by_itself(entry) || path_was_cut(entry))
        return;
    if (entry_is(entry, "verdict", "rewrite") && !entry_get(entry, "masked").start) {
        recall->rewritten++;
        return;
    }

    recall_text(entry, "rule", &recall->rule);
    const char *rule = buffer_text(&recall->rule);
    reading.common.own = reading.operation->kind == KIND_CONNECT &&
                         (text_equal(rule, RULE_OWN) || text_equal(rule, "sysgate:proxy"));
    /* No rule of the user's has a say in a review, so for the rules the write was allowed. */
    bool is_guarded = text_after(rule, GUARDED_PROFILE ":") || text_equal(rule, RULE_GIT);
    reading.common.followed = text_equal(rule, RULE_FOLLOWED);
    reading.common.any_port = text_equal(rule, RULE_LOOPBACK);
    if (!reading.common.own && !reading.common.followed && !reading.common.any_port &&
        !is_guarded && text_after(rule, "sysgate:") && !strpbrk(rule, "0123456789"))
        return;

    const char *exe = recall_text(entry, "exe", &recall->exe);
    reading.common.program = exe ? path_base_name(exe) : "a process";
    reading.common.probe =
        reading.operation->effects & PROBES ||
        (reading.operation->kind == KIND_CONNECT && entry_get(entry, "probe").start);
    if (!is_guarded)
        read_verdict(&reading, rule);
    reading.operation->read(&reading);
}
