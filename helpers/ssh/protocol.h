/*
 * What the supervisor asks of the SSH helper. A job is a message (helpers/message.h) whose first
 * field is its name. The helper keeps nothing from one job to the next.
 */
#pragma once

#define SSH_HELPER_NAME "sysgate-ssh"

/*
 * The text of an ssh_config, the host as it was typed, its HostName or "", and the offset in the
 * reply from which it has that name. The reply has three fields for each word of the settings
 * below: the key in lower case, the word, and whether the line applies to that host: YES, NO or
 * MAYBE. "" ends it.
 */
#define JOB_SSH_SETTINGS "settings"
#define SSH_SETTINGS_KEYS                                 \
    "@(include|hostname|port|hostkeyalias|identityagent|" \
    "userknownhostsfile|globalknownhostsfile|revokedhostkeys)"

/* The text of known_hosts, and a name as it has them. YES if it gives that a key or an authority.
 */
#define JOB_SSH_KNOWN "known"

/*
 * A request to bind a session, the text of known_hosts, and the time in seconds. Then two fields
 * for each host: its name in known_hosts, and the name that its certificate must have.
 */
#define JOB_SSH_BIND "bind"
enum bind_field {
    BIND_FAULT, /* why it is no binding that can be used, or "" */
    BIND_SESSION,
    BIND_HOST_KEY,
    BIND_FINGERPRINT,
    BIND_HOSTS,      /* a byte for each host: YES if the key is that one's */
    BIND_OTHER_NAME, /* that known_hosts gives the key, or "" */
    BIND_FIELD_COUNT,
};
#define FAULT_FORWARDED "the run's ssh agent cannot be forwarded"

/* A request to sign, and the session and host key that its connection is bound to, or "" twice. */
#define JOB_SSH_SIGN "sign"
enum sign_field {
    SIGN_FAULT,       /* why it is neither a log-in to that session nor a file's signature, or "" */
    SIGN_FINGERPRINT, /* of the user's key */
    SIGN_LOGIN,       /* the name on the server, or "" */
    SIGN_NAMESPACE,   /* of a file's signature, or "" */
    SIGN_FIELD_COUNT,
};

#define YES "y"
#define NO "n"
#define MAYBE "m"

#define SESSION_BIND "session-bind@openssh.com"
#define FILE_SIGNATURE "SSHSIG"

/* The first byte of a message of the agent protocol. */
enum {
    AGENT_LIST_OLD = 1,
    AGENT_FAILURE = 5,
    AGENT_SUCCESS = 6,
    AGENT_REMOVE_ALL_OLD = 9,
    AGENT_LIST = 11,
    AGENT_LISTED = 12,
    AGENT_SIGN = 13,
    AGENT_SIGNED = 14,
    AGENT_ADD = 17,
    AGENT_REMOVE = 18,
    AGENT_REMOVE_ALL = 19,
    AGENT_ADD_CARD = 20,
    AGENT_REMOVE_CARD = 21,
    AGENT_LOCK = 22,
    AGENT_UNLOCK = 23,
    AGENT_ADD_CONSTRAINED = 25,
    AGENT_ADD_CARD_CONSTRAINED = 26,
    AGENT_EXTENSION = 27,
};

enum {
    USERAUTH_REQUEST = 50,
    LARGEST_AGENT_MESSAGE = 256 << 10, /* OpenSSH's own limit */
    LONGEST_SSH_NAME = 255,            /* of a user, a namespace or a host */
};
