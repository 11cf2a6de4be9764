/* Which names stand for an address. */
#include "supervisor/gate/host_names.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fcntl.h>
#include <resolv.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/map.h"
#include "base/mutex.h"
#include "base/string_list.h"
#include "base/text.h"
#include "rules/under.h"

enum {
    GENERATION = 4096, /* addresses; the older of two generations is dropped to make room */
    NAMES_SIZE = 1024, /* bytes of names for one address */
    LONGEST_NAME = 253,
};

struct address_names {
    size_t length;
    char *bytes;
};

struct host_names {
    pthread_mutex_t lock;
    struct map resolved[2], listed; /* from an address to its names */
    struct stat listed_from;
    struct map ranks[2]; /* for an address and a name, all that those who looked it up were under */
};

static bool discard(void *value, void *context)
{
    (void)context;
    free(((struct address_names *)value)->bytes);
    return false;
}

static void clear(struct map *map)
{
    map_sweep(map, discard, NULL);
    map_free(map);
}

struct host_names *host_names_create(void)
{
    const struct map names = {.value_size = sizeof(struct address_names)};
    const struct map ranks = {.value_size = sizeof(uint64_t)};
    struct host_names *book = must_allocate(1, sizeof *book);

    *book = (struct host_names){
        PTHREAD_MUTEX_INITIALIZER, {names, names}, names, .ranks = {ranks, ranks}};
    return book;
}

void host_names_free(struct host_names *book)
{
    for (size_t i = 0; i < COUNT_OF(book->resolved); i++) {
        clear(&book->resolved[i]);
        map_free(&book->ranks[i]);
    }
    clear(&book->listed);
    free(book);
}

static void put_first(struct address_names *names, const char *name)
{
    AUTO_BUFFER struct buffer list = {.limit = NAMES_SIZE};

    string_list_add(&list, name);
    FOR_EACH_STRING_IN(each, names->bytes ?: "", names->length)
        if (!text_equal(each, name))
            string_list_add(&list, each);
    free(names->bytes);
    names->length = list.length;
    names->bytes = buffer_take(&list);
}

static struct buffer rank_key(const struct in6_addr *address, const char *name)
{
    struct buffer key = {0};

    buffer_add(&key, address, sizeof *address);
    buffer_add_text(&key, name);
    return key;
}

static void add_rank(struct host_names *book, const struct in6_addr *address, const char *name,
                     uint64_t rank)
{
    AUTO_BUFFER struct buffer key = rank_key(address, name);

    if (book->ranks[0].count >= GENERATION) {
        map_free(&book->ranks[1]);
        book->ranks[1] = book->ranks[0];
        book->ranks[0] = (struct map){.value_size = sizeof rank};
    }
    *(uint64_t *)map_add(&book->ranks[0], key.data, key.length) |= rank;
}

bool host_names_known(struct host_names *book, const struct in6_addr *address, const char *name,
                      uint64_t rank)
{
    if (!rank)
        return true;

    HOLD(&book->lock);
    AUTO_BUFFER struct buffer key = rank_key(address, name);
    const struct address_names *names = map_find(&book->listed, address, sizeof *address);

    for (size_t i = 0; i < COUNT_OF(book->ranks); i++) {
        const uint64_t *known = map_find(&book->ranks[i], key.data, key.length);

        if (known && under_includes(*known, rank))
            return true;
    }
    return names && string_list_has(&(struct buffer){names->bytes, .length = names->length}, name);
}

void host_names_add(struct host_names *book, const struct in6_addr *address, const char *name,
                    uint64_t rank)
{
    HOLD(&book->lock);

    if (rank)
        add_rank(book, address, name, rank);
    if (book->resolved[0].count >= GENERATION) {
        clear(&book->resolved[1]);
        book->resolved[1] = book->resolved[0];
        book->resolved[0] = (struct map){.value_size = sizeof(struct address_names)};
    }
    put_first(map_add(&book->resolved[0], address, sizeof *address), name);
}

static void list_line(struct host_names *book, char *line)
{
    struct in6_addr address = {.s6_addr = {[10] = 0xff, 0xff}};
    char *rest, *first = strtok_r(strsep(&line, "#"), " \t\r", &rest);

    if (!first || (inet_pton(AF_INET, first, &address.s6_addr32[3]) != 1 &&
                   inet_pton(AF_INET6, first, &address) != 1))
        return;
    if (book->listed.count >= GENERATION)
        return;

    struct address_names *names = map_add(&book->listed, &address, sizeof address);
    for (char *name; (name = strtok_r(NULL, " \t\r", &rest));) {
        size_t length = strlen(name) - (name[strlen(name) - 1] == '.');

        if (length == 0 || length > LONGEST_NAME || names->length + length >= NAMES_SIZE * 8)
            continue;
        names->bytes = must_resize(names->bytes, names->length + length + 1, 1);
        for (size_t i = 0; i < length; i++)
            names->bytes[names->length++] = (char)tolower((unsigned char)name[i]);
        names->bytes[names->length++] = '\0';
    }
}

static void refresh_listed(struct host_names *book)
{
    AUTO_BUFFER struct buffer text = {0};
    struct stat now = {0};

    stat("/etc/hosts", &now);
    if (now.st_ino == book->listed_from.st_ino && now.st_size == book->listed_from.st_size &&
        memcmp(&now.st_ctim, &book->listed_from.st_ctim, sizeof now.st_ctim) == 0)
        return;
    book->listed_from = now;
    clear(&book->listed);
    file_read(AT_FDCWD, "/etc/hosts", &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        list_line(book, line);
}

bool host_names_of(struct host_names *book, const struct in6_addr *address, struct buffer *out)
{
    HOLD(&book->lock);
    const struct map *const sources[] = {&book->resolved[0], &book->resolved[1], &book->listed};

    refresh_listed(book);
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const struct address_names *names = map_find(sources[i], address, sizeof *address);

        if (names)
            buffer_add(out, names->bytes, names->length);
    }
    return out->length > 0;
}

bool host_names_lead_to(struct host_names *book, const char *name, const struct in6_addr *address)
{
    AUTO_BUFFER struct buffer names = {0};

    host_names_of(book, address, &names);
    return string_list_has(&names, name);
}

void host_names_shorten(const char *name, struct buffer *out)
{
    struct __res_state resolver = {0};

    if (!strchr(name, '.') || res_ninit(&resolver) < 0)
        return;
    for (const char *dot = name; (dot = strchr(dot + 1, '.'));) {
        size_t length = strlen(dot + 1);

        for (char **domain = resolver.dnsrch; *domain; domain++) {
            if (strncasecmp(*domain, dot + 1, length) == 0 &&
                (!(*domain)[length] || text_equal(*domain + length, "."))) {
                buffer_add(out, name, (size_t)(dot - name));
                buffer_add_byte(out, '\0');
            }
        }
    }
    res_nclose(&resolver);
}
