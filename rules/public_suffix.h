/* Domains beneath which anybody can have a name, by the Public Suffix List. */
#pragma once

#include "base/error.h"

/* Fails if *.DOMAIN takes in such names, or if that cannot be told. It reads the system's list. */
int public_suffix_check(const char *domain, struct error *error);
