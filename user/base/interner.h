/* Gives each distinct string a dense id. The empty string is 0. Text lasts until _deinit. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/table.h"

typedef u32 string_id;

struct interner {
	struct table strings;
	struct arena text;
};

void interner_init(struct interner *interner);
void interner_deinit(struct interner *interner);

string_id intern(struct interner *interner, const char *text);
bool is_interned(const struct interner *interner, const char *text);
/* Takes at most @length bytes, fewer if there is a NUL among them. */
string_id intern_n(struct interner *interner, const char *text, size_t length);
/* Up to TABLE_BATCH texts without a NUL, faster than one by one. */
void intern_batch(struct interner *interner, const struct cursor *texts, size_t count,
		  string_id *ids);

const char *interned(const struct interner *interner, string_id id);

static inline u32 interner_count(const struct interner *interner)
{
	return interner->strings.len;
}
