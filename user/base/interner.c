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

static string_id intern_hashed(struct interner *interner, const XXH128_hash_t *hash,
			       const char *text, size_t length)
{
	bool added;
	string_id id = table_intern(&interner->strings, hash, &added);
	struct string *string = table_at(&interner->strings, id);

	if (added)
		string->text = arena_strndup(&interner->text, text, length);
	return id;
}

static string_id intern_exactly(struct interner *interner, const char *text, size_t length)
{
	XXH128_hash_t hash = XXH3_128bits(text, length);

	return intern_hashed(interner, &hash, text, length);
}

string_id intern(struct interner *interner, const char *text)
{
	return intern_exactly(interner, text, strlen(text));
}

string_id intern_n(struct interner *interner, const char *text, size_t length)
{
	return intern_exactly(interner, text, strnlen(text, length));
}

void intern_batch(struct interner *interner, const struct cursor *texts, size_t count,
		  string_id *ids)
{
	XXH128_hash_t hashes[TABLE_BATCH];

	if (!count)
		return;

	for (size_t i = 0; i < count; i++)
		hashes[i] = XXH3_128bits(texts[i].at, cursor_left(&texts[i]));
	table_prefetch(&interner->strings, hashes, sizeof(*hashes), count);
	for (size_t i = 0; i < count; i++)
		ids[i] = intern_hashed(interner, &hashes[i], (const char *)texts[i].at,
				       cursor_left(&texts[i]));
}

bool is_interned(const struct interner *interner, const char *text)
{
	XXH128_hash_t hash = XXH3_128bits(text, strlen(text));

	return table_find(&interner->strings, &hash) != NULL;
}

const char *interned(const struct interner *interner, string_id id)
{
	return ((const struct string *)table_at(&interner->strings, id))->text;
}
