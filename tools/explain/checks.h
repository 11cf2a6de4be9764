/* The steps that the explanations of paths, programs and endpoints share. */
#pragma once

#include "supervisor/gate/facts.h"
#include "tools/explain/explanation.h"

void explanation_refuse(struct explanation *explanation, enum kind kind, const char *object,
                        const char *rule, const char *reason);
void explanation_note_rewrite(struct explanation *explanation, const char *rule, const char *from,
                              const char *to);
int explanation_resolve(struct explanation *explanation, const char *typed, unsigned flags,
                        struct resolved_path *file);
void explanation_note_view(struct explanation *explanation, const struct resolved_path *file,
                           const char *from);
struct decision explanation_decide(const struct explanation *explanation, const struct facts *facts,
                                   const struct resolved_path *file, struct buffer *name);
void explanation_check_file(struct explanation *explanation, enum kind kind,
                            const struct resolved_path *file, unsigned acts);
