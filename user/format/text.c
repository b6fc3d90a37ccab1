#include "format/text.h"

#include <wchar.h>

#include "base/prefix.h"
#include "base/vec.h"
#include "model/cgroup_owner.h"

u32 text_decode(const char **at)
{
	static const u32 lowest[] = { 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)(*at)++;
	u32 character = bytes[0];
	int following;

	if (character < 0x80)
		return character;
	if (character < 0xc0 || character >= 0xf8)
		return REPLACEMENT_CHARACTER;
	following = character < 0xe0 ? 1 : character < 0xf0 ? 2 : 3;
	character &= 0x3fu >> following;
	for (int i = 1; i <= following; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return REPLACEMENT_CHARACTER;
		character = character << 6 | (bytes[i] & 0x3f);
	}
	if (character < lowest[following] || character > 0x10ffff ||
	    (character >= 0xd800 && character <= 0xdfff))
		return REPLACEMENT_CHARACTER;
	*at += following;
	return character;
}

bool text_is_control(u32 character)
{
	return character < ' ' || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

static void append(byte_vec *out, const char *text)
{
	vec_append(out, text, strlen(text));
}

static char *finish(byte_vec *out)
{
	vec_push(out, '\0');
	return (char *)out->items;
}

static char *repair(const char *bytes, bool keep_controls)
{
	byte_vec out = { 0 };

	vec_reserve(&out, strlen(bytes) + 1);
	while (*bytes) {
		const char *start = bytes;
		u32 character = text_decode(&bytes);

		if (character == REPLACEMENT_CHARACTER)
			append(&out, "\ufffd");
		else if (!keep_controls && text_is_control(character))
			vec_push(&out, '?');
		else
			vec_append(&out, start, (size_t)(bytes - start));
	}
	return finish(&out);
}

char *text_valid(const char *bytes)
{
	return repair(bytes, true);
}

char *text_clean(const char *bytes)
{
	return repair(bytes, false);
}

char *text_clean_folded(const char *bytes)
{
	char *text = text_clean(bytes);

	for (char *at = strchr(text, ';'); at; at = strchr(at, ';'))
		*at = ':';
	return text;
}

locale_t text_locale_enter(void)
{
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	return utf8 ? uselocale(utf8) : NULL;
}

void text_locale_leave(locale_t *previous)
{
	if (*previous)
		freelocale(uselocale(*previous));
}

/* Consumes one character. Terminals give a cell to those that the C library does not know. */
static size_t next_width(const char **at)
{
	int width = wcwidth((wchar_t)text_decode(at));

	return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += next_width(&text);
	return width;
}

size_t text_prefix(const char *text, size_t width)
{
	const char *end = text;
	size_t used = 0;

	for (const char *at = text; *at && (used += next_width(&at)) <= width;)
		end = at;
	return (size_t)(end - text);
}

/* Not in "operator<", "(anonymous namespace)", Go's "pkg.(*T)" or Rust's "<T as Trait>". */
static bool opens_list(const char *text, const char *bracket)
{
	static const char keyword[] = "operator";
	const size_t length = sizeof(keyword) - 1;

	if (bracket == text || strchr(" .:", bracket[-1]) || bracket[-1] == *bracket)
		return false;
	return (size_t)(bracket - text) < length || memcmp(bracket - length, keyword, length) != 0;
}

static const char *closing_bracket(const char *at, const char brackets[2])
{
	for (size_t depth = 0; *at; at++) {
		if (*at == brackets[0])
			depth++;
		else if (*at == brackets[1] && at[-1] != '-' && !--depth)
			return at;
	}
	return NULL;
}

static char *collapse_lists(const char *text, const char brackets[2], const char *ellipsis)
{
	byte_vec out = { 0 };
	const char *at = text;

	while (*at) {
		const char *end = at + 1;

		vec_push(&out, *at);
		if (*at == brackets[0] && opens_list(text, at)) {
			end = closing_bracket(at, brackets);
			if (!end) {
				append(&out, at + 1);
				break;
			}
			if ((size_t)(end - at - 1) > text_width(ellipsis))
				append(&out, ellipsis);
			else
				end = at + 1;
		}
		at = end;
	}
	return finish(&out);
}

/* The end gets the larger part: that is where a qualified name has its function. */
static char *cut_middle(const char *text, size_t width, const char *ellipsis)
{
	size_t room, left = text_width(text);
	const char *tail = text;

	if (width <= text_width(ellipsis))
		return must_asprintf("%.*s", (int)text_prefix(text, width), text);
	room = width - text_width(ellipsis);
	while (left > room - room / 3)
		left -= next_width(&tail);
	return must_asprintf("%.*s%s%s", (int)text_prefix(text, room - left), text, ellipsis, tail);
}

/* Where the class begins in a name like "void com.shop.Cart$Item.total(int)"; or NULL. */
static const char *find_class(const char *text)
{
	const char *end = text + strcspn(text, "("), *method = memrchr(text, '.', end - text);
	const char *class = method;

	if (!method || memchr(text, ':', end - text) || memchr(text, '/', end - text))
		return NULL;
	while (class > text && !strchr(" .", class[-1]))
		class --;
	return *class >= 'A' && *class <= 'Z' ? class : NULL;
}

/* All before the class; or if there is none, the outermost of nested classes. Else NULL. */
static char *drop_qualifier(const char *text, const char *ellipsis)
{
	const char *class, *inner;

	text += starts_with(text, ellipsis) ? strlen(ellipsis) : 0;
	class = find_class(text);
	if (!class)
		return NULL;
	inner = class + strcspn(class, "$.");
	if (class == text && *inner == '$' && inner[1] >= 'A' && inner[1] <= 'Z')
		class = inner + 1;
	return class > text ? must_asprintf("%s%s", ellipsis, class) : NULL;
}

/* People know a container by the start of its ID. */
static char *shorten_ids(const char *text, const char *ellipsis)
{
	byte_vec out = { 0 };

	while (*text) {
		size_t digits = strspn(text, "0123456789abcdef");
		bool is_id = digits == CONTAINER_ID_LENGTH;

		vec_append(&out, text, is_id ? SHORT_CONTAINER_ID : MAX(digits, 1));
		append(&out, is_id ? ellipsis : "");
		text += MAX(digits, 1);
	}
	return finish(&out);
}

char *text_shorten(const char *text, size_t width, const char *ellipsis)
{
	static const char *const lists[] = { "()", "<>" };
	char *name = must_strdup(text);

	for (size_t step = 0; text_width(name) > width; step++) {
		AUTO_FREE char *longer = name;

		if (step < ARRAY_SIZE(lists))
			name = collapse_lists(longer, lists[step], ellipsis);
		else if (step == ARRAY_SIZE(lists))
			name = shorten_ids(longer, ellipsis);
		else
			name = drop_qualifier(longer, ellipsis)
				       ?: cut_middle(longer, width, ellipsis);
	}
	return name;
}
