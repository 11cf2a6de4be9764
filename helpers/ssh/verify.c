/* Puts SSH's keys and signatures in the forms that OpenSSL verifies. */
#include "helpers/ssh/verify.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>

enum {
    SHORTEST_RSA_BITS = 1024, /* these two are OpenSSH's own limits */
    LONGEST_RSA_BYTES = 16384 / 8,
};

static BIGNUM *take_number(struct packet_cursor *cursor)
{
    struct packet_cursor bytes = wire_string(cursor);

    if (bytes.failed || !bytes.left || bytes.left > LONGEST_RSA_BYTES + 1 || *bytes.at & 0x80)
        return NULL;
    return BN_bin2bn(bytes.at, (int)bytes.left, NULL);
}

static EVP_PKEY *import(const char *algorithm, OSSL_PARAM_BLD *builder)
{
    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, algorithm, NULL);
    EVP_PKEY *key = NULL;

    if (parameters && context && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    EVP_PKEY_CTX_free(context);
    OSSL_PARAM_free(parameters);
    return key;
}

static EVP_PKEY *import_rsa(struct packet_cursor fields)
{
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    BIGNUM *exponent = take_number(&fields), *modulus = take_number(&fields);
    bool built = builder && exponent && modulus && BN_num_bits(modulus) >= SHORTEST_RSA_BITS &&
                 OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent) &&
                 OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus);
    EVP_PKEY *key = built ? import("RSA", builder) : NULL;

    BN_free(exponent);
    BN_free(modulus);
    OSSL_PARAM_BLD_free(builder);
    return key;
}

static EVP_PKEY *import_ecdsa(const struct key_type *type, struct packet_cursor fields)
{
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    struct packet_cursor curve = wire_string(&fields), point = wire_string(&fields);
    bool built =
        builder && wire_is(curve, type->curve) && point.left &&
        *point.at == POINT_CONVERSION_UNCOMPRESSED &&
        OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, type->group, 0) &&
        OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.at, point.left);
    EVP_PKEY *key = built ? import("EC", builder) : NULL;

    OSSL_PARAM_BLD_free(builder);
    return key;
}

/* Takes the key, which may be NULL. */
static bool verify(EVP_PKEY *key, const char *digest, struct packet_cursor signature,
                   struct packet_cursor data)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool valid = key && context &&
                 EVP_DigestVerifyInit_ex(context, NULL, digest, NULL, NULL, key, NULL) == 1 &&
                 EVP_DigestVerify(context, signature.at, signature.left, data.at, data.left) == 1;

    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    ERR_clear_error();
    return valid;
}

static bool verify_ed25519(struct packet_cursor fields, struct packet_cursor signature,
                           struct packet_cursor data)
{
    struct packet_cursor point = wire_string(&fields);

    return verify(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, point.at, point.left), NULL,
                  signature, data);
}

static bool verify_ecdsa(const struct ssh_key *key, struct packet_cursor numbers,
                         struct packet_cursor data)
{
    ECDSA_SIG *pair = ECDSA_SIG_new();
    BIGNUM *r = take_number(&numbers), *s = take_number(&numbers);
    uint8_t *encoded = NULL;
    int length = 0;

    if (pair && r && s && cursor_finished(&numbers) && ECDSA_SIG_set0(pair, r, s)) {
        r = s = NULL; /* they are the pair's now */
        length = i2d_ECDSA_SIG(pair, &encoded);
    }

    bool valid = length > 0 && verify(import_ecdsa(key->type, key->fields), key->type->digest,
                                      cursor_over(encoded, (size_t)length), data);
    OPENSSL_free(encoded);
    ECDSA_SIG_free(pair);
    BN_free(r);
    BN_free(s);
    return valid;
}

/* Some servers leave out a signature's leading zeros. */
static bool verify_rsa(struct packet_cursor fields, const char *digest,
                       struct packet_cursor signature, struct packet_cursor data)
{
    uint8_t padded[LONGEST_RSA_BYTES] = {0};
    EVP_PKEY *key = import_rsa(fields);
    size_t size = key ? (size_t)EVP_PKEY_get_size(key) : 0;

    if (!signature.left || signature.left > size || size > sizeof padded) {
        EVP_PKEY_free(key);
        return false;
    }
    memcpy(padded + size - signature.left, signature.at, signature.left);
    return verify(key, digest, cursor_over(padded, size), data);
}

static const char *rsa_digest(struct packet_cursor algorithm, bool with_sha1)
{
    if (wire_is(algorithm, "rsa-sha2-512"))
        return "SHA512";
    if (wire_is(algorithm, "rsa-sha2-256"))
        return "SHA256";
    return with_sha1 && wire_is(algorithm, "ssh-rsa") ? "SHA1" : NULL;
}

bool verify_signature(const struct ssh_key *key, struct packet_cursor signature,
                      struct packet_cursor data, bool with_sha1)
{
    struct packet_cursor algorithm = wire_string(&signature), value = wire_string(&signature);
    const char *digest = rsa_digest(algorithm, with_sha1);

    if (!cursor_finished(&signature))
        return false;
    switch (key->type->family) {
    case KEY_ED25519:
        return wire_is(algorithm, key->type->name) && verify_ed25519(key->fields, value, data);
    case KEY_ECDSA:
        return wire_is(algorithm, key->type->name) && verify_ecdsa(key, value, data);
    case KEY_RSA:
        return digest && verify_rsa(key->fields, digest, value, data);
    default:
        return false;
    }
}
