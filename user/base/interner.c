#include "base/interner.h"

#include <string.h>

#include "base/hash.h"

/* 128 bits of hash stand for the text, which gives the table its fixed-size key. */
struct string {
	XXH128_hash_t hash;
	const char *text;
};

void interner_init(struct interner *interner)
{
	*interner = (struct interner){ .strings = TABLE_OF(struct string, text) };
	intern(interner, "");
}

void interner_deinit(struct interner *interner)
{
	table_deinit(&interner->strings);
	arena_deinit(&interner->text);
}

static string_id intern_exactly(struct interner *interner, const char *text, size_t length)
{
	XXH128_hash_t hash = XXH3_128bits(text, length);
	bool added;
	string_id id = table_intern(&interner->strings, &hash, &added);
	struct string *string = table_at(&interner->strings, id);

	if (added)
		string->text = arena_strndup(&interner->text, text, length);
	return id;
}

string_id intern(struct interner *interner, const char *text)
{
	return intern_exactly(interner, text, strlen(text));
}

string_id intern_n(struct interner *interner, const char *text, size_t length)
{
	return intern_exactly(interner, text, strnlen(text, length));
}

const char *interned(const struct interner *interner, string_id id)
{
	return ((const struct string *)table_at(&interner->strings, id))->text;
}
