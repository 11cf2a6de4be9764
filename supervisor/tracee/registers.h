/* A stopped thread's registers: all that differs between architectures under ptrace. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/architecture.h"

struct registers {
    struct user_regs_struct raw;
};

int registers_get(pid_t tid, struct registers *registers);
int registers_set(pid_t tid, const struct registers *registers);

/* Whether the thread stopped on its way out of `call`, which the kernel is about to restart. */
bool registers_restarting(const struct registers *registers, const struct seccomp_data *call);
/* For such a thread: makes it perform `instead` from the same instruction when it goes on. */
void registers_aim(struct registers *registers, const struct seccomp_data *instead);
/* For such a thread: makes `call` return `result`. */
void registers_finish(struct registers *registers, const struct seccomp_data *call, long result);
long registers_result(const struct registers *registers);
/* The highest address beneath which the stack holds nothing of the thread's. */
uint64_t registers_free_stack(const struct registers *registers);
void registers_for_unwinding(const struct registers *registers, struct frame_registers *out);
