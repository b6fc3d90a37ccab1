/* The output formats, by name and by file ending. */
#pragma once

#include <stdio.h>

#include "format/terminal.h"
#include "model/comparison.h"

struct format_options {
	struct view_options view;
	u32 top; /* the rows of each table; 0 for what fits a screen */
	struct terminal terminal;
};

/* Write errors stay in @out, for whoever closes it. */
typedef struct error *format_writer(FILE *out, const struct profile *profile,
				    const struct format_options *options);
typedef struct error *diff_writer(FILE *out, const struct comparison *comparison,
				  const struct format_options *options);

struct format {
	const char *name;
	const char *endings[2]; /* NULL where there are fewer */
	format_writer *write;
	diff_writer *write_diff; /* NULL if it cannot show a comparison */
	bool keeps_lines;	 /* with or without --lines */
	bool shows_time;	 /* if the profile has a timeline */
	bool needs_ids;		 /* what it writes depends on which thread has a sample */
	bool is_binary;
	const char *next_step; /* to follow the name of a file that has been written; or NULL */
};

/* One screen that says where the CPU is going. */
format_writer summary_write;
/* bcc's multi-line form: leaf first, and the hottest stack last, next to the prompt. */
format_writer stacks_write;
/* "comm;root;...;leaf COUNT", in the order of `LC_ALL=C sort`. */
format_writer folded_write;
/* Gzipped. It keeps all that any other format can show. */
format_writer pprof_write;
/* An interactive flame graph of every metric, in one file. */
format_writer html_write;
/* A flame graph without script, for tickets and READMEs. */
format_writer svg_write;
/* The summary's tables and the stacks: see docs/json.md. */
format_writer json_write;

/* The functions that grew and shrank. */
diff_writer summary_write_diff;
/* "comm;root;...;leaf BEFORE AFTER" */
diff_writer folded_write_diff;
diff_writer html_write_diff, svg_write_diff, json_write_diff;

const struct format *format_default(void);
/* NULL if there is none. */
const struct format *format_by_name(const char *name);
const struct format *format_by_ending(const char *path);

/* "a, b or c", for messages. The caller frees it. */
char *format_list_names(void);
char *format_list_endings(void);
