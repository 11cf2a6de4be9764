/*
 * The ioctl requests that go straight to the kernel. File systems keep adding requests that change
 * things through a descriptor which is open only for reading, so all others are trapped.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A family is the type byte of a request. */
extern const uint8_t harmless_families[];
extern const size_t harmless_family_count;
extern const uint32_t harmless_requests[];
extern const size_t harmless_request_count;

bool ioctl_is_harmless(uint32_t request);
bool ioctl_is_for_file_systems(uint32_t request);
