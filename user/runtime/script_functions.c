#include "runtime/script_functions.h"

#include <wchar.h>

#include "base/io.h"

#define REPLACEMENT 0xfffd

void script_functions_init(struct script_functions *functions)
{
	*functions = (struct script_functions){ TABLE_OF(struct script_function, name),
						TABLE_OF(struct script_function, name) };
}

static void drop_all(struct table *table)
{
	table_for_each(struct script_function, function, table) {
		free(function->name);
		free(function->file);
		free(function->class);
		vec_deinit(&function->lines);
	}
	table_deinit(table);
}

void script_functions_deinit(struct script_functions *functions)
{
	drop_all(&functions->recent);
	drop_all(&functions->aged);
	if (functions->to_utf8)
		iconv_close(functions->to_utf8);
}

void script_functions_age(struct script_functions *functions)
{
	drop_all(&functions->aged);
	functions->aged = functions->recent;
	functions->recent = TABLE_OF(struct script_function, name);
	functions->recent_bytes = 0;
}

/* A string may hold what no text does: a NUL, or half of a surrogate pair. */
static wchar_t take_character(struct cursor *text, u8 size)
{
	u32 code = cursor_uint(text, size == 2 || size == 4 ? size : 1);

	return !code || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? REPLACEMENT
									      : (wchar_t)code;
}

static char *text_of(struct script_functions *functions, const struct name_piece_record *piece,
		     const u8 *bytes)
{
	struct cursor text = cursor_over(bytes, MIN(piece->size, LONGEST_TEXT));
	wchar_t wide[LONGEST_TEXT];
	char utf8[sizeof(wide) + 1] = "", *from = (char *)wide, *to = utf8;
	size_t size = 0, room = sizeof(wide);

	for (; cursor_left(&text); size += sizeof(*wide))
		wide[size / sizeof(*wide)] = take_character(&text, piece->form);
	functions->to_utf8 = functions->to_utf8 ?: iconv_open("UTF-8", "WCHAR_T");
	if ((intptr_t)functions->to_utf8 == -1)
		out_of_memory();
	if (piece->form == FORM_UTF8)
		memcpy(utf8, bytes, MIN(piece->size, LONGEST_TEXT));
	else
		iconv(functions->to_utf8, &from, &size, &to, &room);
	if (!piece->is_cut)
		return must_strdup(utf8);
	return must_asprintf(piece->part == PART_FILE ? "...%s" : "%s...", utf8);
}

/* Two CPUs may send one function at once, so a piece can come twice. */
void script_functions_add(struct script_functions *functions, const struct name_piece_record *piece,
			  const u8 *bytes)
{
	struct script_function *function = table_insert(&functions->recent, &piece->function, NULL);

	functions->recent_bytes += sizeof(*piece) + piece->size;
	function->first_line = piece->first_line;
	function->is_site = piece->part == PART_SITE;
	if ((piece->part == PART_LINES || function->is_site) &&
	    piece->offset == function->lines.len) {
		vec_append(&function->lines, bytes, piece->size);
		function->lines_form = piece->form;
		function->are_lines_cut = piece->is_cut;
	} else if (piece->part == PART_FILE && !function->file) {
		function->file = text_of(functions, piece, bytes);
	} else if (piece->part == PART_CLASS && !function->class) {
		function->class = text_of(functions, piece, bytes);
	} else if (piece->part == PART_NAME && function->file && !function->name) {
		function->name = text_of(functions, piece, bytes);
	}
}

const struct script_function *script_functions_find(const struct script_functions *functions,
						    u64 id)
{
	const struct script_function *function = table_find(&functions->recent, &id);

	if (!function || !function->name)
		function = table_find(&functions->aged, &id);
	return function && function->name ? function : NULL;
}

struct cursor script_functions_find_site(const struct script_functions *functions,
					 struct script_frame frame)
{
	u64 id = site_id(frame.function, frame.position);
	const struct script_function *site =
		table_find(&functions->recent, &id) ?: table_find(&functions->aged, &id);

	return site && site->is_site ? cursor_over_bytes(&site->lines) : cursor_over(NULL, 0);
}
