#include "runtime/jitdump/records.h"

#define MAGIC		    0x4a695444
#define NEWEST_VERSION	    2
#define FLAG_ARCH_TIMESTAMP 1
#define PADDING_OF_V8	    0xdeadbeef
/* perf once put the code behind an ELF header, and V8 and LLVM still move their lines by that. */
#define ELF_HEADER_SIZE 0x40
#define SAME_FILE	"\xff"

const char *parse_dump_header(struct cursor bytes, struct dump_header *header)
{
	u32 magic = cursor_u32(&bytes), version = cursor_u32(&bytes);
	u64 flags;

	header->size = cursor_u32(&bytes);
	cursor_u32(&bytes); /* the machine */
	header->is_of_v8 = cursor_u32(&bytes) == PADDING_OF_V8;
	header->pid = cursor_u32(&bytes);
	header->created = cursor_u64(&bytes);
	flags = cursor_u64(&bytes);
	header->counts_cycles = flags & FLAG_ARCH_TIMESTAMP;
	if (magic != MAGIC || header->size < DUMP_HEADER_SIZE || bytes.failed)
		return "it does not begin as a jitdump does";
	if (version > NEWEST_VERSION || flags & ~(u64)FLAG_ARCH_TIMESTAMP)
		return "its version or its flags are unknown";
	return NULL;
}

static void parse_code(struct cursor *body, struct dump_record *record)
{
	record->pid = cursor_u32(body);
	record->tid = cursor_u32(body);
	cursor_u64(body); /* "vma", which perf ignores */
	if (record->kind == CODE_MOVE)
		record->old_address = cursor_u64(body);
	record->address = cursor_u64(body);
	record->code_size = cursor_u64(body);
	record->code_index = cursor_u64(body);
	if (record->kind == CODE_LOAD && memchr(body->at, '\0', cursor_left(body)))
		record->name = cursor_until(body, '\0');
}

bool parse_dump_record(struct cursor bytes, struct dump_record *record)
{
	struct cursor body;

	*record = (struct dump_record){ .name = cursor_over(NULL, 0) };
	record->kind = cursor_u32(&bytes);
	record->size = cursor_u32(&bytes);
	record->time = cursor_u64(&bytes);
	if (record->size < RECORD_HEADER_SIZE)
		return false;
	body = cursor_slice(&bytes, MIN(record->size - RECORD_HEADER_SIZE, cursor_left(&bytes)));
	if (record->kind == CODE_LOAD || record->kind == CODE_MOVE) {
		parse_code(&body, record);
	} else if (record->kind == CODE_DEBUG_INFO) {
		record->address = cursor_u64(&body);
		record->line_count = cursor_u64(&body);
		record->lines = body;
	}
	return !body.failed;
}

/* LLVM is known by that, as a function's first line is at its very start. */
static u64 bias_of_lines(const struct dump_header *header, const struct dump_record *info)
{
	struct cursor lines = info->lines;
	u64 first = cursor_u64(&lines) - info->address;

	return first == ELF_HEADER_SIZE || (header->is_of_v8 && first > ELF_HEADER_SIZE)
		       ? ELF_HEADER_SIZE
		       : 0;
}

/* Some versions of V8 write freed memory for a name, and the entries after it cannot be found. */
static bool is_path(const char *name)
{
	size_t continuations = 0;

	for (const u8 *at = (const u8 *)name; *at; at++) {
		if (*at < ' ' || *at == 0x7f || (*at >> 6 == 2) != (continuations > 0))
			return false;
		if (continuations)
			continuations--;
		else if (*at >= 0x80)
			continuations = (size_t)__builtin_clz(~(u32)*at << 24 | 1) - 1;
	}
	return *name && !continuations;
}

struct dump_line find_dump_line(const struct dump_header *header, const struct dump_record *info,
				u64 offset)
{
	u64 address = info->address + bias_of_lines(header, info) + offset, nearest = 0;
	struct cursor lines = info->lines;
	struct dump_line found = { 0 };
	const char *file = "";

	for (u64 i = 0; i < info->line_count; i++) {
		u64 start = cursor_u64(&lines);
		u32 line = cursor_u32(&lines);
		const char *name;

		cursor_u32(&lines); /* the column */
		name = cursor_string(&lines);
		file = strcmp(name, SAME_FILE) ? name : file;
		if (lines.failed || !is_path(file))
			return (struct dump_line){ 0 };
		if (start <= address && start >= nearest) {
			nearest = start;
			found = (struct dump_line){ file, line };
		}
	}
	return found;
}
