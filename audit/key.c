/* Ed25519 keys in PEM files. */
#include "audit/key.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/file.h"

enum {
    LONGEST_FILE = 16 << 10,
    KEY_SIZE = 32,
    LONGEST_DER = 16 + KEY_SIZE,
};

struct key {
    char text[LONGEST_FILE + 2]; /* room to see that a file is too long, and for a NUL */
    unsigned char der[LONGEST_DER];
    unsigned char secret[crypto_sign_SECRETKEYBYTES];
    struct public_key public;
    bool is_private;
};

/* RFC 8410 leaves nothing variable in either structure, so each is a fixed header and the key. */
struct pem_form {
    const char *begin, *end;
    const char *header;
    size_t header_length;
};

#define FORM(label, header)                                                                \
    {                                                                                      \
        "-----BEGIN " label "-----", "-----END " label "-----", header, sizeof(header) - 1 \
    }

static const struct pem_form private_form =
    FORM("PRIVATE KEY", "\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20");
static const struct pem_form public_form =
    FORM("PUBLIC KEY", "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00");

static const struct {
    const char *mark;
    const char *problem;
} mistakes[] = {
    {"BEGIN ENCRYPTED", "it is encrypted, and sysgate asks for no passphrase"},
    {"BEGIN OPENSSH", "it is in OpenSSH's format, not PEM"},
    {"ssh-ed25519 ", "it is in OpenSSH's format, not PEM"},
    {"-----BEGIN", "it is damaged, or is not an Ed25519 key"},
    {"", "it is not a PEM file"},
};

/* NULL, with errno set, if it cannot be had. */
static struct key *allocate(void)
{
    struct key *key =
        mmap(NULL, sizeof *key, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (key == MAP_FAILED)
        return NULL;
    mlock(key, sizeof *key); /* keeps it out of swap, where the limit on locking allows */
    if (madvise(key, sizeof *key, MADV_DONTFORK) < 0 ||
        madvise(key, sizeof *key, MADV_DONTDUMP) < 0 || sodium_init() < 0)
        key_release(&key);
    return key;
}

void key_release(struct key **key)
{
    if (!*key)
        return;
    sodium_memzero(*key, sizeof **key);
    munmap(take_pointer(key), sizeof **key);
}

int key_send(const struct key *key, int socket)
{
    return send(socket, key, sizeof *key, MSG_NOSIGNAL) == sizeof *key ? 0 : -EPIPE;
}

int key_receive(int socket, struct key **out)
{
    AUTO_KEY struct key *key = allocate();

    if (!key || recv(socket, key, sizeof *key, MSG_WAITALL) != sizeof *key)
        return -EPIPE;
    *out = take_pointer(&key);
    return 0;
}

int key_read(int fd, struct key **out, struct error *error)
{
    AUTO_KEY struct key *key = allocate();

    if (!key)
        return error_system(error, negative_errno(), "cannot set memory aside for a key");
    for (size_t length = 0; length <= LONGEST_FILE;) {
        ssize_t more = TEMP_FAILURE_RETRY(read(fd, key->text + length, LONGEST_FILE + 1 - length));

        if (more < 0)
            return error_system(error, negative_errno(), "cannot read it");
        if (more == 0) {
            *out = take_pointer(&key);
            return 0;
        }
        length += (size_t)more;
    }
    return error_set(error, EFBIG, "it is longer than %d bytes, which no key is", LONGEST_FILE);
}

/* Returns the key's own bytes, within `key->der`, or NULL. */
static const unsigned char *decode_form(struct key *key, const struct pem_form *form)
{
    const char *begin = strstr(key->text, form->begin);
    const char *body = begin ? begin + strlen(form->begin) : NULL;
    const char *end = body ? strstr(body, form->end) : NULL;
    size_t length;

    if (!end ||
        sodium_base642bin(key->der, sizeof key->der, body, (size_t)(end - body), " \t\r\n", &length,
                          NULL, sodium_base64_VARIANT_ORIGINAL) < 0 ||
        length != form->header_length + KEY_SIZE ||
        memcmp(key->der, form->header, form->header_length) != 0)
        return NULL;
    return key->der + form->header_length;
}

int key_decode(struct key *key, struct error *error)
{
    const unsigned char *bytes = decode_form(key, &private_form);
    size_t mistake = 0;

    key->is_private = bytes;
    if (bytes)
        return crypto_sign_seed_keypair(key->public.bytes, key->secret, bytes);
    if ((bytes = decode_form(key, &public_form))) {
        memcpy(key->public.bytes, bytes, KEY_SIZE);
        return 0;
    }
    while (!strstr(key->text, mistakes[mistake].mark))
        mistake++;
    return error_set(error, EINVAL, "%s; \"sysgate keygen FILE\" makes a key",
                     mistakes[mistake].problem);
}

/* Uses `key` as scratch space. Leaves no file behind if it fails. */
static int write_form(struct key *key, const struct pem_form *form, const unsigned char *bytes,
                      const char *path, struct error *error)
{
    char body[sodium_base64_ENCODED_LEN(LONGEST_DER, sodium_base64_VARIANT_ORIGINAL)];
    AUTO_CLOSE int fd = or_errno(
        open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, form == &private_form ? 0600 : 0644));

    if (fd == -EEXIST)
        return error_set(error, EEXIST, "%s exists, and is left as it is", path);
    if (fd < 0)
        return error_system(error, fd, "cannot create %s", path);

    memcpy(mempcpy(key->der, form->header, form->header_length), bytes, KEY_SIZE);
    sodium_bin2base64(body, sizeof body, key->der, form->header_length + KEY_SIZE,
                      sodium_base64_VARIANT_ORIGINAL);
    snprintf(key->text, sizeof key->text, "%s\n%s\n%s\n", form->begin, body, form->end);
    sodium_memzero(body, sizeof body);

    int result = file_write_all(fd, key->text, strlen(key->text));
    if (result == 0 && (result = or_errno(fsync(fd))) == 0)
        return 0;
    unlink(path);
    return error_system(error, result, "cannot write %s", path);
}

int key_generate(const char *path, const char *public_path, struct public_key *out,
                 struct error *error)
{
    AUTO_KEY struct key *key = allocate();

    if (!key)
        return error_system(error, negative_errno(), "cannot set memory aside for a key");
    crypto_sign_keypair(key->public.bytes, key->secret);
    /* libsodium's secret key starts with the seed, which is what the file holds. */
    int result = write_form(key, &private_form, key->secret, path, error);
    if (result < 0)
        return result;
    result = write_form(key, &public_form, key->public.bytes, public_path, error);
    if (result < 0)
        unlink(path);
    else
        *out = key->public;
    return result;
}

bool key_is_private(const struct key *key)
{
    return key->is_private;
}

const struct public_key *key_public(const struct key *key)
{
    return &key->public;
}

struct key_hex key_in_hex(const struct public_key *key)
{
    struct key_hex hex;

    sodium_bin2hex(hex.text, sizeof hex.text, key->bytes, sizeof key->bytes);
    return hex;
}

void key_sign(const struct key *key, const void *message, size_t length,
              unsigned char signature[SIGNATURE_SIZE])
{
    crypto_sign_detached(signature, NULL, message, length, key->secret);
}
