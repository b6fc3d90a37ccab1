/*
 * Tells the kernel which files we have met, and gives it their unwind tables and runtimes.
 *
 * Changing the map of tables waits for an RCU grace period, so jobs do that, several at once. The
 * kernel sees the change at its start; only the reuse of the slot has to wait for its end.
 */
#pragma once

#include "base/jobs.h"
#include "capture/capture.h"
#include "script/description.h"
#include "unwind_row.h"

struct known_files;

/* @budget is for all tables in the kernel. Files that do not fit are unwound in userspace. */
struct known_files *known_files_create(struct capture *capture, size_t budget, int wake_fd);
void known_files_destroy(struct known_files *files);
struct jobs *known_files_jobs(struct known_files *files);

/* What a table takes of the budget; 0 if that is over half, which is never added. */
size_t known_files_table_size(const struct known_files *files, const struct unwind_row *rows,
			      size_t count);
/* Returns the table's slot, or NO_TABLE if there is no room. */
u32 known_files_add_table(struct known_files *files, const struct unwind_row *rows, size_t count);
/* With one that agrees wherever this has a rule. False if there is no room. */
bool known_files_replace_table(struct known_files *files, u32 slot, const struct unwind_row *rows,
			       size_t count);
/* Remove the files that use it first. */
void known_files_remove_table(struct known_files *files, u32 slot);
/* A large table can be searched where it lies, at a few system calls each time. */
bool known_files_is_readable(const struct known_files *files, u32 slot);
struct unwind_rule known_files_find_rule(const struct known_files *files, u32 slot, u64 offset);
/* What the tables take now, and the most that they have taken. @files may be NULL. */
size_t known_files_memory(const struct known_files *files);
size_t known_files_peak_memory(const struct known_files *files);

/* False if the map is full. The kernel then goes on handing that file's walks to us. */
bool known_files_set(struct known_files *files, u64 code, u32 slot);
/* Before the table, if need be: a hand-over can bring its script frames along. */
bool known_files_set_runtime(struct known_files *files, u64 code,
			     const struct runtime_description *runtime);
/* False while the kernel cannot use those yet, which this call sees to. */
bool known_files_has_script_walker(struct known_files *files, enum language language);
/* Forgets the file, and its runtime. */
void known_files_remove(struct known_files *files, u64 code);
/* See bpf/native/copies.h. NULL takes the answer back. */
void known_files_answer(struct known_files *files, u64 question, const struct copy_answer *answer);
/* Whether a sample has reached the code since the last call. */
bool known_files_was_used(struct known_files *files, u64 code);
