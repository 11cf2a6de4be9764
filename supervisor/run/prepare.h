/* What a run sets up before its command is forked. run.c has the order. */
#pragma once

#include "supervisor/run/run.h"

int prepare_process(struct run *run, struct error *error);
int prepare_kernel(struct run *run, struct error *error);
int prepare_gate(struct run *run, struct error *error);
int prepare_labels(struct run *run, struct error *error);
int prepare_steps(struct run *run, struct error *error);
int prepare_result(struct run *run, struct error *error);
int prepare_rewrites(struct run *run, struct error *error);
int prepare_folders(struct run *run, struct error *error);
int prepare_ssh(struct run *run, struct error *error);
int prepare_questions(struct run *run, struct error *error);
/* Last, once everything that self-protection covers is known. */
int prepare_files(struct run *run, struct error *error);
