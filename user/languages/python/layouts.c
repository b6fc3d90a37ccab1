#include "languages/python/layouts.h"

#define OLDEST_MINOR	 8
#define FIRST_PUBLISHING 13

/* Up to 3.12 a minor version has one layout, which its headers alone tell. */
static const struct python_layout fixed_layouts[] = {
#define PYTHON_3_8_TO_3_10(gil_at, instruction_at)                                                 \
	{                                                                                          \
		.interpreters = 32, .threads = 8, .gil = (gil_at), .gil_waiters = 32,              \
		.header = 16,                                                                      \
		.thread = { .size = 184, .next = 8, .interpreter = 16, .id = 176, .frame = 24 },   \
		.frame = { .size = (instruction_at) + 4,                                           \
			   .previous = 24,                                                         \
			   .code = 32,                                                             \
			   .instruction = (instruction_at) },                                      \
		.code = { .size = 128, .name = 112, .file = 104, .lines = 120, .first_line = 40 }, \
		.text = { .ascii_size = 48, .compact_size = 72, .kind_bit = 2 },                   \
	}
	[8 - OLDEST_MINOR] = PYTHON_3_8_TO_3_10(1152, 104),
	[9 - OLDEST_MINOR] = PYTHON_3_8_TO_3_10(352, 104),
	[10 - OLDEST_MINOR] = PYTHON_3_8_TO_3_10(352, 96),
	[11 - OLDEST_MINOR] = {
		.interpreters = 40, .threads = 16, .gil = 360, .gil_waiters = 32, .header = 16,
		.thread = { .size = 160, .next = 8, .interpreter = 16, .id = 152, .frame = 56 },
		.cframe = { .frame = 8, .previous = 16 },
		.frame = { .size = 70, .previous = 48, .code = 32, .instruction = 56, .owner = 69,
			   .is_entry = 68 },
		.code = { .size = 184, .name = 128, .file = 112, .lines = 136, .first_line = 72,
			  .first_traceable = 168 },
		.text = { .ascii_size = 48, .compact_size = 72, .kind_bit = 2 },
	},
	[12 - OLDEST_MINOR] = {
		.interpreters = 40, .threads = 72, .gil = 384, .gil_waiters = 32, .header = 16,
		.thread = { .size = 144, .next = 8, .interpreter = 16, .id = 136, .frame = 56 },
		.cframe = { .frame = 0, .previous = 8 },
		.frame = { .size = 71, .previous = 8, .code = 0, .instruction = 56, .owner = 70 },
		.code = { .size = 192, .name = 128, .file = 112, .lines = 136, .first_line = 68,
			  .first_traceable = 176, .version = 92 },
		.text = { .ascii_size = 40, .compact_size = 56, .kind_bit = 2 },
	},
};

/*
 * From 3.13 a build publishes its offsets, as words at the start of _PyRuntime. But each version
 * has more of those words, so this says which is which. A group begins with the size of its type.
 */
static const struct word_numbers {
	u8 count;
	u8 gil, thread_id, base_frame;
	u8 thread, frame, code, object; /* groups */
} published[] = {
	[13 - FIRST_PUBLISHING] = { 73, 14, 24, 0, 19, 28, 34, 44 },
	[14 - FIRST_PUBLISHING] = { 95, 15, 27, 0, 22, 31, 39, 50 },
	[15 - FIRST_PUBLISHING] = { 111, 15, 30, 27, 22, 39, 47, 58 },
};

enum {
	WORD_FREE_THREADED = 2,
	WORD_INTERPRETERS = 5,
	WORD_NEXT_INTERPRETER = 8,
	WORD_THREADS,
};
enum {
	THREAD_NEXT = 2,
	THREAD_INTERPRETER,
	THREAD_FRAME
};
enum {
	FRAME_PREVIOUS = 1,
	FRAME_CODE,
	FRAME_INSTRUCTION,
	FRAME_OWNER = 5,
	FRAME_COPY = 7
};
enum {
	CODE_FILE = 1,
	CODE_NAME = 3,
	CODE_LINES,
	CODE_FIRST_LINE,
	CODE_BYTECODE = 9,
	CODE_COPIES
};

/* What lies between the published words and the list of interpreters. */
#define STATE_BEFORE_INTERPRETERS 48

struct words {
	struct cursor bytes;
	bool is_odd;
};

static u64 word(struct words *words, u32 number, u64 highest)
{
	struct cursor at = cursor_from(words->bytes, 8ULL * number);
	u64 value = cursor_u64(&at);

	words->is_odd |= at.failed || value > highest;
	return value;
}

/* Of a member that must lie within a union object_copy. */
static u8 near(struct words *words, u32 number)
{
	return word(words, number, UINT8_MAX - 8);
}

static void read_published(struct words *words, const struct word_numbers *at,
			   struct python_layout *layout)
{
	layout->interpreters = word(words, WORD_INTERPRETERS, UINT16_MAX);
	layout->next_interpreter = word(words, WORD_NEXT_INTERPRETER, UINT16_MAX);
	layout->threads = word(words, WORD_THREADS, UINT16_MAX);
	layout->gil = word(words, at->gil, UINT16_MAX);
	layout->header = near(words, at->object);
	layout->thread.next = near(words, at->thread + THREAD_NEXT);
	layout->thread.interpreter = near(words, at->thread + THREAD_INTERPRETER);
	layout->thread.frame = near(words, at->thread + THREAD_FRAME);
	layout->thread.id = near(words, at->thread_id);
	layout->thread.base_frame = at->base_frame ? near(words, at->base_frame) : 0;
	layout->frame.previous = near(words, at->frame + FRAME_PREVIOUS);
	layout->frame.code = near(words, at->frame + FRAME_CODE);
	layout->frame.instruction = near(words, at->frame + FRAME_INSTRUCTION);
	layout->frame.owner = near(words, at->frame + FRAME_OWNER);
	layout->code.file = near(words, at->code + CODE_FILE);
	layout->code.name = near(words, at->code + CODE_NAME);
	layout->code.lines = near(words, at->code + CODE_LINES);
	layout->code.first_line = near(words, at->code + CODE_FIRST_LINE);
	layout->code.size = near(words, at->code + CODE_BYTECODE);
	if (at->code + CODE_COPIES < at->object) {
		layout->frame.copy = near(words, at->frame + FRAME_COPY);
		layout->code.copies = near(words, at->code + CODE_COPIES);
	}
}

/* The members that are not published, by their distances from ones that are. */
static void add_neighbours(struct python_layout *layout, bool is_free_threaded)
{
	layout->gil_waiters = is_free_threaded ? 40 : 32;
	layout->thread.size = layout->thread.id + 8;
	layout->frame.size = layout->frame.owner + 1;
	layout->code.first_traceable = (layout->code.copies ?: layout->code.size) - 16;
	layout->code.version = layout->code.first_line + 24;
	layout->text.ascii_size = layout->header + 24;
	layout->text.compact_size = layout->header + 40;
	/* Where threads share strings without a lock, whether one is interned has a byte. */
	layout->text.kind_bit = layout->code.copies ? 8 : 2;
}

enum runtime_refusal find_python_layout(struct cursor state, struct runtime_description *runtime)
{
	struct words words = { state };
	const struct word_numbers *at;

	if (runtime->major < 3 || (runtime->major == 3 && runtime->minor < OLDEST_MINOR))
		return RUNTIME_TOO_OLD;
	if (runtime->major > 3 || runtime->minor >= FIRST_PUBLISHING + ARRAY_SIZE(published))
		return RUNTIME_TOO_NEW;
	if (runtime->minor < FIRST_PUBLISHING) {
		runtime->python = fixed_layouts[runtime->minor - OLDEST_MINOR];
		return RUNTIME_IS_READ;
	}
	at = &published[runtime->minor - FIRST_PUBLISHING];
	runtime->is_free_threaded = word(&words, WORD_FREE_THREADED, 1);
	read_published(&words, at, &runtime->python);
	add_neighbours(&runtime->python, runtime->is_free_threaded);
	/* A pre-release may have had more words, or fewer. */
	if (words.is_odd || !cursor_accept(&state, "xdebugpy") ||
	    runtime->python.interpreters != 8 * at->count + STATE_BEFORE_INTERPRETERS)
		return RUNTIME_ODD_BUILD;
	return RUNTIME_IS_READ;
}
