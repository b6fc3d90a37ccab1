#include "collect/reused_text.h"

#include "base/hash.h"

#define CHUNK_SIZE	 64 /* the kernel's BPF_PROG_CHUNK_SIZE: no two programs share one */
#define LARGEST_PROGRAM	 (16 * MIB)
#define SEVERAL_PROGRAMS "bpf_prog_[several]"

struct chunk {
	u64 number;
	u64 first_owner; /* a hash of its name, which has a hash of its instructions */
	bool is_reused;
};

void reused_text_init(struct reused_text *text)
{
	text->chunks = TABLE_OF(struct chunk, first_owner);
}

void reused_text_deinit(struct reused_text *text)
{
	table_deinit(&text->chunks);
}

void reused_text_note(struct reused_text *text, u64 start, u64 size, const char *name)
{
	u64 owner = XXH3_64bits(name, strlen(name)), end = start + MIN(size, LARGEST_PROGRAM);

	for (u64 number = start / CHUNK_SIZE; number * CHUNK_SIZE < end; number++) {
		bool added;
		struct chunk *chunk = table_insert(&text->chunks, &number, &added);

		if (added)
			chunk->first_owner = owner;
		chunk->is_reused |= chunk->first_owner != owner;
	}
}

void reused_text_unname(const struct reused_text *text, struct profile *profile, u32 module)
{
	if (!text->chunks.len)
		return;
	table_for_each(struct location, location, &profile->locations) {
		const struct chunk *chunk;
		struct frame several = { 0 };

		if (location->module != module)
			continue;
		chunk = table_find(&text->chunks, &(u64){ location->address / CHUNK_SIZE });
		if (!chunk || !chunk->is_reused)
			continue;
		several.name = several.symbol = profile_intern(profile, SEVERAL_PROGRAMS);
		several.component = profile_intern(profile, "[bpf]");
		location->frame = profile_add_frame(profile, several);
	}
}
