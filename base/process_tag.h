/* Tags for processes that, unlike their ids, no other process gets, now or after a restart. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* "PID-START-BOOT", or NULL if the process has ended. The caller frees it. */
char *process_tag(pid_t pid);
pid_t process_tag_id(const char *tag);
bool process_tag_is_alive(const char *tag);
