#include "process/memory_pages.h"

#include "base/clock.h"
#include "shared_types.h"

#define MAX_PAGES 1024

struct memory_page {
	u64 address;
	byte_vec bytes; /* none if it could not be read */
};

void memory_pages_init(struct memory_pages *memory, struct inspector *inspector)
{
	*memory = (struct memory_pages){ inspector, .pages = TABLE_OF(struct memory_page, bytes) };
}

void memory_pages_deinit(struct memory_pages *memory)
{
	table_for_each(struct memory_page, page, &memory->pages)
		vec_deinit(&page->bytes);
	table_deinit(&memory->pages);
}

void memory_pages_turn_to(struct memory_pages *memory, struct thread_id thread, u64 time_ns)
{
	if (thread.pid != memory->thread.pid || memory->since_ns < time_ns) {
		memory_pages_deinit(memory);
		memory->since_ns = realtime_ns();
	}
	memory->thread = thread;
}

static const byte_vec *page_at(struct memory_pages *memory, u64 address)
{
	struct memory_page *page = table_find(&memory->pages, &address);

	if (page)
		return &page->bytes;
	if (memory->pages.len == MAX_PAGES)
		memory_pages_deinit(memory);
	page = table_insert(&memory->pages, &address, NULL);
	inspect_memory(
		memory->inspector,
		&(struct memory_read){ memory->thread, address, SMALLEST_PAGE, &page->bytes }, 1);
	return &page->bytes;
}

bool memory_pages_read(struct memory_pages *memory, void *to, size_t size, u64 address)
{
	for (size_t done = 0, step; done < size; done += step) {
		u64 within = (address + done) % SMALLEST_PAGE;
		const byte_vec *page = page_at(memory, address + done - within);

		step = MIN(size - done, SMALLEST_PAGE - within);
		if (page->len != SMALLEST_PAGE)
			return false;
		memcpy((u8 *)to + done, page->items + within, step);
	}
	return true;
}
