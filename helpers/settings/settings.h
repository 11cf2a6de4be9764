/* Finds the settings in a file that are not known to be harmless. */
#pragma once

#include "helpers/message.h"
#include "helpers/reader/protocol.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Adds each to the message `out`, as the reply to JOB_SETTINGS has it. */
void settings_review(const char *format, struct field text, struct buffer *out);
void settings_report(struct buffer *out, enum setting_role role, const char *key,
                     const char *value);

/* git_config.c */
void git_config_review(struct field text, struct buffer *out);
/* git_keys.c: `key` is "section.name" or "section.subsection.name", as git would have it. */
void git_key_review(const char *key, const char *value, struct buffer *out);
/* Whether a merge strategy's name is a plain word, which git cannot take for a path. */
bool git_is_plain_word(const char *value);

/* logins.c */
void opencode_logins_review(struct field text, struct buffer *out);

/* named_files.c: a path starts with "/" or "~/", unless it is an include's. */
void git_config_name_files(struct field text, struct buffer *out);
void tool_settings_name_files(struct field text, struct buffer *out);
