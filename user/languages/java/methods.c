#include "languages/java/methods.h"

#include "base/memory.h"
#include "script/hotspot_numbers.h"

#define LAMBDA "$$Lambda"

/* Any other byte has both differences in it: five bits for the bytecode, and three for the line. */
#define END_OF_LINES 0
#define LONG_STEP    0xff

char *java_method_name(const char *class, const char *method)
{
	char *name = must_asprintf("%s.%s", class, method), *end = name + strlen(class);
	char *address = memmem(name, end - name, "+0x", strlen("+0x"));
	char *lambda = memmem(name, end - name, LAMBDA "$", strlen(LAMBDA "$"));
	/* A hidden class ends in its address, and up to JDK 20 lambdas are numbered as they come.
	 */
	char *stable_end = lambda ? lambda + strlen(LAMBDA) : address ?: end;

	for (char *at = name; at < stable_end; at++)
		if (*at == '/')
			*at = '.';
	memmove(stable_end, end, strlen(end) + 1);
	return name;
}

static u32 take_signed(struct cursor *table, u8 major)
{
	struct cursor ahead = *table;
	u64 bytes = 0;
	struct hotspot_number number;

	cursor_copy(&ahead, &bytes, MIN(cursor_left(table), HOTSPOT_LONGEST_NUMBER));
	number = hotspot_unpack(bytes, major);
	cursor_take(table, number.size);
	return number.value >> 1 ^ -(number.value & 1);
}

/* The entries are in no order, so the nearest counts. */
u32 java_line_at(struct cursor table, u8 major, u32 position)
{
	u32 start = 0, line = 0, best_start = 0, best_line = 0;

	for (u8 step; (step = cursor_u8(&table)) != END_OF_LINES;) {
		start += step == LONG_STEP ? take_signed(&table, major) : step >> 3U;
		line += step == LONG_STEP ? take_signed(&table, major) : step & 7U;
		if (start <= position && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return table.failed || position == NOWHERE_IN_METHOD ? 0 : best_line;
}
