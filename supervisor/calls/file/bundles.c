/* Serves bundles of roots with the run's certificate authority added. */
#include "supervisor/calls/file/bundles.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/string_list.h"
#include "base/text.h"
#include "supervisor/calls/guarded/guarding.h"
#include "supervisor/calls/guarded/memory_file.h"
#include "supervisor/gate/facts.h"
#include "supervisor/guarded/reader.h"
#include "supervisor/network/http_helper.h"

enum {
    LARGEST_BUNDLE = 4 << 20
};

static const char likely_names[] = "*@(.pem|.crt|.cer|.cert|.ca-bundle|cacerts|cacerts.txt)";
static const char naming_variables[] =
    "*@(SSL_CERT_FILE|PIP_CERT|DENO_CERT|SSL_VERIFY|SSL_ROOTS_FILE_PATH|CAINFO|CAFILE|"
    "CA_@(BUNDLE|CERT|CERTS|CERTS_FILE|FILE_PATH))";

/* Those of systems, conda and Nix, and of Java. */
static const char standard_bundles[] =
    "*/@(@(etc|usr/share|var/lib)/@(ssl|pki|ca-certificates)/?(*/)"
    "@(ca-certificates.crt|?(tls-)ca-bundle?(.trust).@(crt|pem))|"
    "ssl/?(ca)cert.pem|@(java|security)/?(jsse)cacerts)";
/* Those that packages bring. */
static const char packaged_bundles[] =
    "*/@(@(certifi|botocore)/cacert.pem|httplib2/cacerts.txt|grpc*/roots.pem)";

/* These make no connection, and what they make of a file outlasts the run. */
static const char copiers[] = "@(cp|mv|install|?(bsd)tar|cpio|zip|rsync|git|keytool|cmp|diff|dpkg*|"
                              "@(md5|sha+([0-9])|b2|ck)sum)";

static bool matches(const char *glob, const char *text)
{
    return fnmatch(glob, text, FNM_EXTMATCH) == 0;
}

void bundles_prepare(struct gate *gate, char *const *variables)
{
    for (; *variables; variables++) {
        AUTO_FREE char *name = must_copy(*variables);
        char *value = name;

        strsep(&value, "=");

        AUTO_FREE char *real =
            value && fnmatch(naming_variables, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0
                ? realpath(value, NULL)
                : NULL;
        if (real)
            string_list_add(&gate->bundles, real);
    }
}

bool bundles_may_stand_in(const struct gate *gate, const char *path)
{
    if (!policy_has_requests(gate->policy))
        return false;

    const char *name = path_base_name(path);
    FOR_EACH_STRING(bundle, &gate->bundles)
        if (text_equal(path_base_name(bundle), name))
            return true;
    return (strchr(name, '.') || strstr(name, "cacerts")) && matches(likely_names, name);
}

static bool is_named_by_settings(struct call *call, const struct resolved_path *resolved)
{
    struct gate *gate = call->inquiry.gate;
    AUTO_FACTS struct facts facts = facts_of_path(gate, call->thread, KIND_READ, resolved, 0);
    const struct followed_path *named = followed_find(gate, &facts);

    return named && named->role == SETTING_CERTIFICATES && text_equal(named->path, facts.name);
}

static bool is_read_as_bundle(struct call *call, const struct resolved_path *resolved)
{
    const char *path = resolved_text(resolved), *program = path_base_name(call->thread->exe);

    if (matches(copiers, program))
        return false;
    if (string_list_has(&call->inquiry.gate->bundles, path) || matches(standard_bundles, path))
        return true;
    /* uv reads one of these only to install it. */
    if (matches(packaged_bundles, path))
        return !text_equal(program, "uv");
    return is_named_by_settings(call, resolved);
}

/* A run can write a file by such a name, so the reader takes it apart. */
static bool add_to_java_store(struct buffer *store, const struct buffer *pem)
{
    AUTO_BUFFER struct buffer job = MESSAGE_EMPTY, reply = MESSAGE_EMPTY;
    struct field extended;

    message_add_text(&job, JOB_JAVA_STORE);
    message_add(&job, buffer_text(store), store->length);
    message_add(&job, buffer_text(pem), pem->length);
    if (reader_ask(&job, -1, &reply) < 0 || !message_next(&reply, &(size_t){0}, &extended))
        return false;
    buffer_truncate(store, 0);
    buffer_add(store, extended.data, extended.length);
    return !store->overflowed;
}

static bool add_authority(struct buffer *bundle, const struct buffer *pem)
{
    static const char mark[] = "CERTIFICATE-----";

    if (!memmem(buffer_text(bundle), bundle->length, mark, strlen(mark)))
        return add_to_java_store(bundle, pem);
    buffer_format(bundle, "\n%s", buffer_text(pem));
    return true;
}

static int read_authority(struct buffer *pem)
{
    AS_SUPERVISOR;
    struct error ignored; /* the first connection that needs the helper reports it */

    return http_helper_authority(pem, &ignored) < 0 ? -EIO : 0;
}

static int give(const struct version *content, int flags)
{
    AUTO_CLOSE int own = -1;

    return memory_file_make(content, flags, &own);
}

int bundles_read(struct call *call, int flags, int *copy)
{
    struct resolved_path *resolved = &call->resolved[0];
    AUTO_VERSION struct version bundle = {0};
    AUTO_BUFFER struct buffer pem = {0};

    if (!bundles_may_stand_in(call->inquiry.gate, resolved_text(resolved)) ||
        !resolved_is(resolved, S_IFREG) || resolved->status.st_size > LARGEST_BUNDLE ||
        !is_read_as_bundle(call, resolved))
        return 0;

    /* Where any of this fails, the open goes on to the real file, and fails there if it must. */
    AUTO_CLOSE int fd = resolved_open(resolved, (flags & O_NOFOLLOW) | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0 || version_read(fd, &bundle) < 0 || read_authority(&pem) < 0 ||
        !add_authority(&bundle.bytes, &pem))
        return 0;
    bundle.mode |= S_IRUSR;
    *copy = give(&bundle, flags);
    call->inquiry.record.with_authority = *copy >= 0;
    return *copy < 0 ? *copy : GUARDING_DONE;
}

int bundles_open_authority(struct call *call, int flags)
{
    AUTO_VERSION struct version alone = {S_IFREG | S_IRUSR | S_IRGRP | S_IROTH, (uid_t)-1,
                                         .group = (gid_t)-1};

    if (!policy_has_requests(call->inquiry.gate->policy))
        return -ENOENT;
    return read_authority(&alone.bytes) ?: give(&alone, flags);
}
