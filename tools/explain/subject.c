/* Turns what was typed after "explain KIND" into what a run would judge. */
#include "tools/explain/subject.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/caseless.h"
#include "base/home.h"
#include "base/path.h"
#include "base/text.h"
#include "supervisor/resolve/cache.h"

enum {
    MOST_LINKS = 40,   /* as in the kernel */
    SCRIPT_HEAD = 256, /* as much of a #! line as the kernel reads */
    USUAL_PORT = 443,  /* for an address that was typed without one */
};

void resolved_free(struct resolved *resolved)
{
    buffer_free(&resolved->path);
    buffer_free(&resolved->aliases);
    buffer_free(&resolved->seen);
}

static char *make_absolute(const char *typed)
{
    bool from_home = text_equal(typed, "~") || text_after(typed, "~/");

    if (*typed == '/')
        return must_copy(typed);

    AUTO_FREE char *start = from_home ? home_folder() : getcwd(NULL, 0);
    return start ? must_format("%s/%s", start, typed + from_home) : NULL;
}

static void drop_last_name(struct buffer *path)
{
    const char *slash = strrchr(buffer_text(path), '/');

    if (slash)
        buffer_truncate(path, (size_t)(slash - path->data));
}

/* The real name of what a program knows as `seen`; NULL if that is a stand-in. */
static char *real_name(const struct path_rewrite *rewrite, const char *seen)
{
    if (!rewrite)
        return must_copy(seen);

    const char *rest = caseless_beneath(seen, rewrite->from) ?: "";
    return rewrite->to ? must_format("%s%s%s", rewrite->to, *rest ? "/" : "", rest) : NULL;
}

/* If the path so far is a link, steps off it and returns all that is then left to walk. */
static char *follow_link(const struct rewrites *rewrites, struct buffer *path, const char *rest,
                         struct buffer *aliases)
{
    const struct path_rewrite *rewrite =
        rewrites ? rewrites_match_path(rewrites, path->data) : NULL;
    AUTO_FREE char *real = real_name(rewrite, path->data);
    char target[PATH_MAX];

    if (!real || (rewrite && text_equal(path->data, rewrite->from)))
        return NULL;

    ssize_t length = cache_read_link(real, target, sizeof target - 1);
    if (length <= 0)
        return NULL;
    target[length] = '\0';

    AUTO_FREE char *alias = must_format("%s%s", real, rest);
    path_normalize(alias);
    buffer_add(aliases, alias, strlen(alias) + 1);
    if (*target == '/')
        buffer_truncate(path, 0);
    else
        drop_last_name(path);
    return must_format("%s%s", target, rest);
}

/* `rewrites` is NULL for a target, which is not rewritten again. */
static int walk_names(const struct rewrites *rewrites, const char *absolute, bool follow,
                      struct buffer *path, struct buffer *aliases)
{
    AUTO_FREE char *pending = must_copy(absolute);
    unsigned links = 0;

    for (const char *rest = pending; *(rest += strspn(rest, "/"));) {
        AUTO_FREE char *name = must_copy_bytes(rest, strcspn(rest, "/"));

        rest += strlen(name);
        if (text_equal(name, ".."))
            drop_last_name(path);
        if (text_equal(name, ".") || text_equal(name, ".."))
            continue;
        buffer_format(path, "/%s", name);
        caseless_lengthen(path);
        cache_unmirror(path);

        char *onward =
            follow || rest[strspn(rest, "/")] ? follow_link(rewrites, path, rest, aliases) : NULL;
        if (!onward)
            continue;
        free(pending);
        rest = pending = onward;
        if (++links > MOST_LINKS)
            return -ELOOP;
    }
    if (!path->length)
        buffer_add_byte(path, '/');
    return 0;
}

static int find_real(const struct rewrites *rewrites, bool follow, struct resolved *out)
{
    out->rewrite = rewrites ? rewrites_match_path(rewrites, out->seen.data) : NULL;
    if (!out->rewrite || !out->rewrite->to) {
        buffer_add_text(&out->path, out->seen.data);
        return 0;
    }

    AUTO_FREE char *real = real_name(out->rewrite, out->seen.data);
    return walk_names(NULL, real, follow, &out->path, &out->aliases);
}

int subject_resolve(const struct rewrites *rewrites, const char *typed, bool follow,
                    struct resolved *out, struct error *error)
{
    AUTO_FREE char *absolute = make_absolute(typed);
    struct stat file;

    if (!absolute)
        return error_set(error, ENOENT, "cannot tell which folder %s starts from", typed);

    int result = walk_names(rewrites, absolute, follow, &out->seen, &out->aliases);
    if (result == 0)
        result = find_real(rewrites, follow, out);
    if (result < 0)
        return error_system(error, result, "cannot resolve %s", typed);
    out->directory = lstat(buffer_text(&out->path), &file) == 0 ? S_ISDIR(file.st_mode)
                                                                : !*path_base_name(typed);
    return 0;
}

static bool is_regular(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

char *subject_find_program(const char *name)
{
    if (strchr(name, '/'))
        return must_copy(name);

    const char *search = getenv("PATH");
    AUTO_FREE char *folders = must_copy(search ? search : "/bin:/usr/bin");

    for (char *rest = folders; rest;) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = must_format("%s/%s", *folder ? folder : ".", name);

        if (is_regular(path) && access(path, X_OK) == 0)
            return take_pointer(&path);
    }
    return NULL;
}

static char *elf_loader(int fd)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    char path[PATH_MAX] = "";

    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return NULL;
        if (segment.p_type == PT_INTERP)
            return pread(fd, path, sizeof path - 1, (off_t)segment.p_offset) > 0 && *path
                       ? must_copy(path)
                       : NULL;
    }
    return NULL;
}

char *subject_interpreter(const char *program)
{
    AUTO_CLOSE int fd = is_regular(program) ? open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    char head[SCRIPT_HEAD] = "";

    if (fd < 0 || read(fd, head, sizeof head - 1) < 0)
        return NULL;

    const char *line = text_after(head, "#!");
    if (!line)
        return elf_loader(fd);
    line += strspn(line, " \t");

    size_t length = strcspn(line, " \t\n");
    return length ? must_copy_bytes(line, length) : NULL;
}

/* Unquotes the word at `*line` where it stands, and moves past it. False if a quote stays open. */
static bool take_word(char **line)
{
    char *from = *line;
    char *to = *line;
    char quote = 0;

    for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
        if (*from == quote)
            quote = 0;
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else if (*from == '\\' && from[1] &&
                 (!quote || (quote == '"' && strchr("\"\\$`", from[1]))))
            *to++ = *++from;
        else
            *to++ = *from;
    }
    *line = from + (*from != '\0');
    *to = '\0';
    return !quote;
}

int subject_split_words(char *line, char ***out, struct error *error)
{
    AUTO_FREE char **words = must_allocate(strlen(line) + 1, sizeof *words);
    size_t count = 0;

    while (*(line += strspn(line, " \t\n\r\v\f"))) {
        words[count++] = line;
        if (!take_word(&line))
            return error_set(error, EINVAL, "a quote in the command is never closed");
    }
    if (!count)
        return error_set(error, EINVAL, "the command is empty");
    *out = take_pointer(&words);
    return 0;
}

/* Cuts the port and any brackets off `*host`. Returns the port's text, or NULL. */
static char *cut_port(char **host)
{
    char *end = **host == '[' ? strchr(*host, ']') : NULL;
    char *colon = strchr(end ? end : *host, ':');

    if (end && (!end[1] || end + 1 == colon)) {
        *end = '\0';
        ++*host;
    } else if (colon && strchr(colon + 1, ':')) {
        return NULL;
    }
    if (colon)
        *colon++ = '\0';
    return colon;
}

/* IPv4 is read as programs read it, for which 127.1 and 0x7f000001 are addresses too. */
static bool parse_address(const char *text, struct in6_addr *address)
{
    struct in_addr short_address;

    if (!inet_aton(text, &short_address))
        return inet_pton(AF_INET6, text, address) == 1;
    *address = (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), short_address.s_addr}};
    return true;
}

int subject_parse_host(char *text, struct endpoint *out, struct error *error)
{
    static const char forms[] = "write HOST:PORT, [IPV6]:PORT, unix:PATH or unix:@NAME";
    const char *port = cut_port(&text);
    long number = port ? strtol(port, NULL, 10) : USUAL_PORT;
    size_t length = strlen(text);

    if (port && (!*port || port[strspn(port, "0123456789")] || number > UINT16_MAX))
        return error_set(error, EINVAL, "'%s' is not a port; %s", port, forms);
    for (char *at = text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (length > 1 && text[length - 1] == '.')
        text[length - 1] = '\0';
    if (!*text || !text[strspn(text, "0123456789")])
        return error_set(error, EINVAL, "the host is missing; %s", forms);

    bool local = text_equal(text, "localhost");
    *out = (struct endpoint){.type = ENDPOINT_ADDRESS, .port = (int)number};
    if (parse_address(local ? "127.0.0.1" : text, &out->address)) {
        out->name = local ? text : NULL;
        return 0;
    }
    if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_.")])
        return error_set(error, EINVAL, "'%s' is neither a host name nor an address; %s", text,
                         forms);
    *out = (struct endpoint){.type = ENDPOINT_NAME, .port = port ? (int)number : -1, .name = text};
    return 0;
}
