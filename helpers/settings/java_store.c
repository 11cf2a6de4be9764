/*
 * Java's store of trusted certificates. The result is always in the JKS format, which every Java
 * reads whatever type it expects. Entries are copied as they are, and none is parsed.
 */
#include "helpers/settings/java_store.h"

#include <endian.h>
#include <sha1.h>
#include <sodium.h>

#include "base/memory.h"

enum {
    COUNT_OFFSET = 8,
    HEADER_SIZE = COUNT_OFFSET + 4,
    TRUSTED_CERTIFICATE = 2,
};

static const unsigned char magic_and_version[COUNT_OFFSET] = {0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2};

static void add_number(struct buffer *out, uint64_t number, size_t size)
{
    uint64_t wire = htobe64(number);

    buffer_add(out, (const char *)(&wire + 1) - size, size);
}

static void add_name(struct buffer *out, const char *name)
{
    add_number(out, strlen(name), 2);
    buffer_add_text(out, name);
}

static void add_entry(struct buffer *store, const void *certificate, size_t length)
{
    uint32_t count;

    memcpy(&count, store->data + COUNT_OFFSET, sizeof count);
    count = be32toh(count) + 1;

    AUTO_FREE char *alias = must_format("sysgate-%u", count);
    memcpy(store->data + COUNT_OFFSET, &(uint32_t){htobe32(count)}, sizeof count);
    add_number(store, TRUSTED_CERTIFICATE, 4);
    add_name(store, alias);
    add_number(store, 0, 8); /* when it was added */
    add_name(store, "X.509");
    add_number(store, length, 4);
    buffer_add(store, certificate, length);
}

/* With the password that every JDK ships with, in UTF-16, and the format's own salt. */
static void seal(const char *bytes, size_t length, uint8_t digest[SHA1_DIGEST_LENGTH])
{
    static const uint8_t key[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
    SHA1_CTX hash;

    SHA1Init(&hash);
    SHA1Update(&hash, key, sizeof key - 1);
    SHA1Update(&hash, (const uint8_t *)bytes, length);
    SHA1Final(digest, &hash);
}

static bool copy_jks(const struct buffer *store, struct buffer *out)
{
    uint8_t digest[SHA1_DIGEST_LENGTH];

    if (store->length < HEADER_SIZE + sizeof digest ||
        memcmp(store->data, magic_and_version, sizeof magic_and_version) != 0)
        return false;

    size_t length = store->length - sizeof digest;
    seal(store->data, length, digest);
    if (memcmp(store->data + length, digest, sizeof digest) != 0)
        return false;
    buffer_add(out, store->data, length);
    return true;
}

/* A PKCS #12 store with no password has its certificates in the clear, each after these bytes. */
static bool copy_pkcs12(const struct buffer *store, struct buffer *out)
{
    static const char mark[] = "\x06\x0a\x2a\x86\x48\x86\xf7\x0d\x01\x09\x16\x01\xa0\x82";
    static const size_t head = sizeof mark - 1 + sizeof "LL\x04\x82LL" - 1;
    const uint8_t *at = (const uint8_t *)buffer_text(store), *end = at + store->length;

    buffer_add(out, magic_and_version, sizeof magic_and_version);
    add_number(out, 0, 4);
    while ((at = memmem(at, (size_t)(end - at), mark, sizeof mark - 1))) {
        if ((size_t)(end - at) < head)
            return false;
        at += head;

        size_t length = (size_t)at[-2] << 8 | at[-1];
        if (length > (size_t)(end - at))
            return false;
        add_entry(out, at, length);
        at += length;
    }
    return out->length > HEADER_SIZE;
}

bool java_store_add(struct buffer *store, const struct buffer *pem)
{
    const char *base64 = strchrnul(buffer_text(pem), '\n');
    AUTO_FREE uint8_t *certificate = must_allocate(pem->length + 1, 1);
    AUTO_BUFFER struct buffer made = {0};
    uint8_t digest[SHA1_DIGEST_LENGTH];
    size_t length;

    if (sodium_base642bin(certificate, pem->length, base64, strcspn(base64, "-"), "\n", &length,
                          NULL, sodium_base64_VARIANT_ORIGINAL) < 0 ||
        !(copy_jks(store, &made) || copy_pkcs12(store, &made)))
        return false;
    add_entry(&made, certificate, length);
    seal(made.data, made.length, digest);
    buffer_truncate(store, 0);
    buffer_add(store, made.data, made.length);
    buffer_add(store, digest, sizeof digest);
    return true;
}
