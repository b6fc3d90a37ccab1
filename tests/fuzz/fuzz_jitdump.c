/* A jitdump, which is read whole, and again as it grows. Both must give the same names. */
#include <sys/mman.h>

#include "fuzz.h"
#include "runtime/jitdump/tenancy.h"

#define SMALL_ROOM 400

static struct jitdump *create_dump(void)
{
	struct jitdump *dump = jitdump_create("jit-1.dump", memfd_create("dump", MFD_CLOEXEC));

	dump->fd = dup(dump->pinned_fd);
	dump->writer.uid = geteuid();
	dump->warned = true;
	return dump;
}

static void append(struct jitdump *dump, struct cursor bytes, size_t room)
{
	write_all(dump->fd, bytes.at, cursor_left(&bytes));
	jitdump_update(dump, room);
	assert(jitdump_memory(dump) <= room);
}

static void name(const struct jitdump *dump, dated_addresses *asked, struct names *names)
{
	AUTO_FREE bool *is_listed = must_calloc(asked->len, sizeof(*is_listed));
	struct inquiry inquiry = inquiry_begin(asked, names);

	jitdump_answer(dump, &inquiry, is_listed);
	inquiry_end(&inquiry);
}

static void compare(const struct jitdump *whole, const struct jitdump *grown)
{
	CLEANUP(names_deinit) struct names first = { 0 };
	CLEANUP(names_deinit) struct names second = { 0 };
	dated_addresses asked = { 0 };

	for (size_t i = 0; i < MIN(whole->tenants.len, 16); i++) {
		const struct tenant *tenant = &whole->tenants.items[i];

		vec_push(&asked, { tenant->start, { tenant->time_ns, tenant->time_ns } });
		vec_push(&asked, { tenant->start + tenant->size - 1, { 1, UINT64_MAX } });
	}
	name(whole, &asked, &first);
	name(grown, &asked, &second);
	/* Times that come from the cycle counter are never quite the same. */
	for (size_t i = 0; i < asked.len && !whole->header.counts_cycles; i++)
		assert(!strcmp(first.frames.items[i].name, second.frames.items[i].name) &&
		       !strcmp(first.frames.items[i].file, second.frames.items[i].file));
	vec_deinit(&asked);
}

void fuzz_one(struct cursor input)
{
	struct jitdump *whole = create_dump(), *grown = create_dump(), *cramped = create_dump();
	size_t step = cursor_u8(&input) + 1UL;

	append(whole, input, SIZE_MAX);
	append(cramped, input, SMALL_ROOM);
	for (; cursor_left(&input); step *= 2)
		append(grown, cursor_slice(&input, MIN(step, cursor_left(&input))), SIZE_MAX);
	compare(whole, grown);
	compare(cramped, cramped);
	jitdump_destroy(whole);
	jitdump_destroy(grown);
	jitdump_destroy(cramped);
}

#define PAIR(low, high) ((u64)(high) << 32 | (low))
/* Every machine has been up for so long. */
#define AT(seconds) ((seconds)*NS_PER_S)

void fuzz_write_seeds(struct seeds *seeds)
{
	/* clang-format off */
	u64 words[] = {
		PAIR(0x4a695444, 1), PAIR(40, 62), PAIR(0, 1), AT(1), 0,
		PAIR(CODE_DEBUG_INFO, 56), AT(2), 0x1000, 1, 0x1000, PAIR(7, 0), 'f',
		PAIR(CODE_LOAD, 72), AT(2), PAIR(1, 1), 0x1000, 0x1000, 8, 1, 'a', 0xc3,
		PAIR(CODE_MOVE, 64), AT(3), PAIR(1, 1), 0x2000, 0x1000, 0x2000, 8, 1,
		PAIR(CODE_LOAD, 72), AT(4), PAIR(1, 1), 0x1000, 0x1000, 8, 2, 'b', 0xc3,
		PAIR(3, 16), AT(5),
	};
	/* clang-format on */
	u8 seed[1 + sizeof(words)] = { 20 };

	for (u64 flags = 0; flags < 2; flags++) {
		words[4] = flags;
		memcpy(seed + 1, words, sizeof(words));
		seeds_add(seeds, seed, sizeof(seed));
	}
}
