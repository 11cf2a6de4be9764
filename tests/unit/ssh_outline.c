/* What the supervisor holds a request to, whatever the SSH helper says of it. */
#include <criterion/criterion.h>

#include "supervisor/ssh/outline.h"

#define BYTES(text) (&(struct buffer){.data = (char[]){text}, .length = sizeof(text) - 1})
/* `length` is the last byte of the length of `data`. */
#define SIGN(length, data) BYTES("\x0d\0\0\0\1k\0\0\0" length data "\0\0\0\0")

Test(ssh_outline, no_kind_of_request_passes_for_another)
{
    const struct {
        const struct buffer *request;
        bool is_binding, is_login, is_for_git;
    } cases[] = {
        {BYTES("\x1b\0\0\0\x18session-bind@openssh.com"), .is_binding = true},
        {BYTES("\x1b\0\0\0\x19session-bind@openssh.com."), .is_binding = false},
        {BYTES("\x1b\0\0\0\5query"), .is_binding = false},
        {SIGN("\7", "\0\0\0\2id\x32"), .is_login = true},
        {SIGN("\6", "\0\0\0\2id\x32"), .is_login = false},
        {BYTES("\x11\0\0\0\1k\0\0\0\7\0\0\0\2id\x32"), .is_login = false},
        {SIGN("\x29", "\0\0\0\x20ssh-ed25519-cert-v01@openssh.com\0\0\0\1n"), .is_login = false},
        {SIGN("\x0d", "SSHSIG\0\0\0\3git"), .is_for_git = true},
        {SIGN("\x0e", "SSHSIG\0\0\0\4gits"), .is_for_git = false},
        {BYTES("\x0d"), .is_login = false},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_expect_eq(outline_is_binding(cases[i].request), cases[i].is_binding, "%zu", i);
        cr_expect_eq(outline_is_login(cases[i].request), cases[i].is_login, "%zu", i);
        cr_expect_eq(outline_is_git_signature(cases[i].request), cases[i].is_for_git, "%zu", i);
    }
}
