#include "made_python.h"

#include "base/io.h"
#include "languages/python/layouts.h"

#define OBJECT_SIZE 256
#define PAGE	    4096
/* By CPython's headers: */
#define TYPE_FLAGS    168
#define ASCII_STATE   (1 << 2 | 1 << 5 | 1 << 6)
#define OWNED_BY_LOOP 3

bool made_python_read(struct script_source *source, void *to, size_t size, u64 address)
{
	const byte_vec *memory = &container_of(source, struct made_python, source)->memory;
	u64 offset = address - MADE_BASE, mapped = ROUND_UP(memory->len, PAGE);

	if (offset > mapped || size > mapped - offset)
		return false;
	memset(to, 0, size);
	if (offset < memory->len)
		memcpy(to, memory->items + offset, MIN(size, memory->len - offset));
	return true;
}

static u8 *at(struct made_python *python, u64 address)
{
	return python->memory.items + (address - MADE_BASE);
}

void made_python_put(struct made_python *python, u64 address, u64 word)
{
	memcpy(at(python, address), &word, sizeof(word));
}

static u64 allocate(struct made_python *python, size_t size)
{
	size = ROUND_UP(size, 16);
	memset(vec_extend(&python->memory, size), 0, size);
	return MADE_BASE + python->memory.len - size;
}

static u64 make_type(struct made_python *python, int flag_bit)
{
	u64 type = allocate(python, OBJECT_SIZE);

	made_python_put(python, type + TYPE_FLAGS, 1ULL << flag_bit);
	return type;
}

void made_python_init(struct made_python *python, u8 minor)
{
	struct runtime_description *runtime = &python->source.runtime;

	*python = (struct made_python){ {
		made_python_read,
		{ .language = LANGUAGE_PYTHON, .major = 3, .minor = minor },
		MADE_BASE,
		.thread_pointer = MADE_THREAD,
		.max_depth = 512,
	} };
	runtime->refusal = find_python_layout(cursor_over(NULL, 0), runtime);
	allocate(python, OBJECT_SIZE);
	python->interpreter = allocate(python, 2 * OBJECT_SIZE);
	python->text_type = make_type(python, 28);
	python->bytes_type = make_type(python, 27);
	made_python_put(python, MADE_BASE + runtime->python.interpreters, python->interpreter);
}

void made_python_deinit(struct made_python *python)
{
	vec_deinit(&python->memory);
}

static u64 make_text(struct made_python *python, const char *text)
{
	u8 header = python->source.runtime.python.text.ascii_size;
	u64 string = allocate(python, header + strlen(text) + 1);

	made_python_put(python, string + 8, python->text_type);
	made_python_put(python, string + 16, strlen(text));
	made_python_put(python, string + 24, UINT64_MAX); /* not hashed */
	made_python_put(python, string + 32, ASCII_STATE);
	memcpy(at(python, string + header), text, strlen(text) + 1);
	return string;
}

u64 made_code(struct made_python *python, const char *name, const char *file, size_t lines_size)
{
	const struct python_layout *layout = &python->source.runtime.python;
	u64 code = allocate(python, OBJECT_SIZE), lines = allocate(python, 32 + lines_size);

	made_python_put(python, lines + 8, python->bytes_type);
	made_python_put(python, lines + 16, lines_size);
	made_python_put(python, code + layout->code.first_line, 1);
	made_python_put(python, code + layout->code.lines, lines);
	made_python_put(python, code + layout->code.name, make_text(python, name));
	made_python_put(python, code + layout->code.file, make_text(python, file));
	return code;
}

u64 made_frame(struct made_python *python, u64 code, u64 previous)
{
	const struct runtime_description *runtime = &python->source.runtime;
	const struct python_layout *layout = &runtime->python;
	u64 frame = allocate(python, layout->frame.size);

	made_python_put(python, frame + layout->frame.code, code);
	made_python_put(python, frame + layout->frame.previous, previous);
	if (runtime->minor >= 11)
		made_python_put(python, frame + layout->frame.instruction,
				code + layout->code.size);
	if (runtime->minor == 11)
		*at(python, frame + layout->frame.is_entry) = !previous;
	if (!code)
		*at(python, frame + layout->frame.owner) = OWNED_BY_LOOP;
	return frame;
}

u64 made_thread(struct made_python *python, u64 id, u64 frame)
{
	const struct python_layout *layout = &python->source.runtime.python;
	u64 thread = allocate(python, layout->thread.size),
	    list = python->interpreter + layout->threads;

	if (layout->cframe.previous) {
		u64 cframe = allocate(python, 32), root = allocate(python, 32);

		made_python_put(python, cframe + layout->cframe.frame, frame);
		made_python_put(python, cframe + layout->cframe.previous, root);
		frame = cframe;
	}
	memcpy(at(python, thread + layout->thread.next), at(python, list), sizeof(u64));
	made_python_put(python, thread + layout->thread.interpreter, python->interpreter);
	made_python_put(python, thread + layout->thread.id, id);
	made_python_put(python, thread + layout->thread.frame, frame);
	made_python_put(python, list, thread);
	return thread;
}
