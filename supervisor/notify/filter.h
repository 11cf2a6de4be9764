/* The seccomp filter, built from the system call table. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct gate;

/* The caller frees `program->filter`. */
int filter_build(struct sock_fprog *program, const struct gate *gate, struct error *error);
/*
 * Nobody can answer a trapped call until the listener has been handed over, so the calls that do
 * that carry this as a sixth argument. It is random, exec wipes it from the process, and it gets a
 * call past the `syscall` rules alone, never past the table.
 */
uint64_t filter_password(void);
/* Puts the calling process under the filter, and returns the listener. */
int filter_install(const struct sock_fprog *program);
