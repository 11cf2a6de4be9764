/* The numbers that differ between processors. */
#pragma once

#include <linux/audit.h>
#include <stdint.h>

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#define NATIVE_MACHINE EM_X86_64
#define LEGACY_MACHINE EM_386
#define NR_LAST_OWN 336 /* the numbers from here to the common ones are unassigned */
#define POINTER_TAG 0
#define FRAME_SP 7
#define FRAME_PC 16
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#define NATIVE_MACHINE EM_AARCH64
#define LEGACY_MACHINE EM_ARM
#define NR_LAST_OWN 294
#define POINTER_TAG (UINT64_C(0xff) << 56) /* bits that are no part of the address */
#define FRAME_SP 31
#define FRAME_PC 32
#else
#error "sysgate supports x86-64 and aarch64"
#endif

/* By the numbers that unwind tables use. */
struct frame_registers {
    uint64_t values[FRAME_PC + 1];
};
