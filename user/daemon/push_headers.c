#include "daemon/push_headers.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/io.h"

#define MAX_FILE_SIZE	(64 * KIB)
#define SHORTEST_SECRET 4

static bool is_header(const char *line)
{
	const char *at = line;

	while (isalnum((u8)*at) || *at == '-' || *at == '_')
		at++;
	if (at == line || *at++ != ':' || !at[strspn(at, " \t")])
		return false;
	while (*at == '\t' || !iscntrl((u8)*at))
		at++;
	return !*at;
}

static bool describes_body(const char *line)
{
	return !strncasecmp(line, "Content-", strlen("Content-")) ||
	       !strncasecmp(line, "Transfer-", strlen("Transfer-"));
}

struct error *push_headers_read(struct push_headers *headers, const char *path)
{
	char *rest;

	if (!read_file_at(AT_FDCWD, path, &headers->text, MAX_FILE_SIZE))
		return error_errno("cannot read the header file %s", path);
	rest = (char *)headers->text.items;
	if (strlen(rest) != headers->text.len)
		return error_usage("%s is not text; write lines of 'Name: value'", path);
	for (u32 number = 1; rest; number++) {
		char *line = strsep(&rest, "\n");

		for (char *end = line + strlen(line); end > line && isspace((u8)end[-1]);)
			*--end = '\0';
		if (!*line || *line == '#')
			continue;
		if (!is_header(line))
			return error_usage("line %u of %s is not a header; write 'Name: value'",
					   number, path);
		if (describes_body(line))
			return error_usage("line %u of %s describes the request's body; remove it",
					   number, path);
		vec_push(&headers->lines, line);
	}
	return NULL;
}

void push_headers_deinit(struct push_headers *headers)
{
	vec_deinit(&headers->text);
	vec_deinit(&headers->lines);
}

static void redact_word(char *text, const char *word)
{
	if (strlen(word) >= SHORTEST_SECRET)
		for (char *at = text; (at = strstr(at, word)); at += strlen(word))
			memset(at, '*', strlen(word));
}

void push_headers_redact(const struct push_headers *headers, char *text)
{
	vec_for_each(line, &headers->lines) {
		AUTO_FREE char *value = must_strdup(strchr(*line, ':') + 1);

		for (char *rest = value; rest;)
			redact_word(text, strsep(&rest, " \t,;=\""));
	}
}
