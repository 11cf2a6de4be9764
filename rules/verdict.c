/* The names of kinds and verdicts, as rules files and records spell them. */
#include "rules/verdict.h"

const char *kind_name(enum kind kind)
{
    static const char *const names[KIND_COUNT] = {
        [KIND_READ] = "read",       [KIND_WRITE] = "write",   [KIND_EXEC] = "exec",
        [KIND_CONNECT] = "connect", [KIND_LISTEN] = "listen", [KIND_DELETE] = "delete",
        [KIND_COMMAND] = "command", [KIND_ENV] = "env",       [KIND_SYSCALL] = "syscall",
        [KIND_REQUEST] = "request", [KIND_SIGN] = "sign",
    };

    return names[kind];
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_ALLOW] = "allow",
        [VERDICT_ASK] = "ask",
        [VERDICT_DENY] = "deny",
    };

    return names[verdict];
}
