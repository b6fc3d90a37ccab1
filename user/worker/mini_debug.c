#include "worker/mini_debug.h"

#include <lzma.h>

#define MAX_SIZE (256 * MIB)

Elf *open_mini_debug_info(Elf *elf, byte_vec *storage)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	struct section section;
	struct cursor packed;
	lzma_ret status;

	if (!find_section(elf, ".gnu_debugdata", &section))
		return NULL;
	packed = section_bytes(&section);
	stream.next_in = packed.at;
	stream.avail_in = cursor_left(&packed);
	status = lzma_stream_decoder(&stream, MAX_SIZE, 0);
	while (status == LZMA_OK && stream.total_out < MAX_SIZE) {
		stream.next_out =
			vec_reserve(storage, stream.total_out + 64 * KIB) + stream.total_out;
		stream.avail_out = storage->cap - stream.total_out;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	storage->len = stream.total_out;
	lzma_end(&stream);
	return status == LZMA_STREAM_END ? elf_memory((char *)storage->items, storage->len) : NULL;
}
