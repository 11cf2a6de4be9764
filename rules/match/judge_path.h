/* The path rules that match a subject, for files and for unix sockets alike. */
#pragma once

#include "rules/match/decide.h"

void matches_add_path(struct matches *matches, const struct policy *policy,
                      const struct path_subject *subject);
/* `ruling`, which `own` led to, or a stricter one on a path that a bind mount gives the subject. */
struct ruling judge_twins(const struct policy *policy, const struct matches *own,
                          const struct path_subject *subject, struct ruling ruling);
