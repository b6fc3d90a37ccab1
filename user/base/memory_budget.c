#include "base/memory_budget.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/usage.h"

/* Loading the BPF programs takes this, with the kernel's types and then its symbols. */
#define LOWEST_LIMIT (32 * MIB)
/* Names and whole stacks come first. Tables in the kernel only save time, and get what is over. */
#define FIRST_NEEDS (48 * MIB)
/* Below this, one worker gets all the room that there is, rather than two half of it each. */
#define ENOUGH_FOR_ALL_WORKERS (512 * MIB)

static u64 between(u64 least, u64 value, u64 most)
{
	return MIN(MAX(value, least), most);
}

struct memory_shares share_out_memory(u64 available)
{
	u64 over = available - MIN(available, FIRST_NEEDS);

	return (struct memory_shares){
		.buffers = between(4 * MIB, available / 4, 64 * MIB),
		.maps = available / 8,
		.tables = between(2 * MIB, over / 4, 64 * MIB),
		.symbols = between(8 * MIB, available / 3, 256 * MIB),
		.waiting_walks = between(2 * MIB, available / 8, 32 * MIB),
		.reserve = between(6 * MIB, available / 8, 64 * MIB),
		.workers = available < ENOUGH_FOR_ALL_WORKERS ? 1 : MOST_WORKERS,
	};
}

static u64 left_of(const struct memory_limit *limit, pid_t worker, u64 also_taken)
{
	u64 held, own;

	if (!limit->bytes)
		return UINT64_MAX;
	/* The kernel sums a cgroup's figures lazily, and they may be many megabytes behind. */
	held = memory_limit_held(limit);
	own = anonymous_rss(getpid()) + anonymous_rss(worker);
	return limit->bytes - MIN(MAX(held, own) + also_taken, limit->bytes);
}

void memory_budget_init(struct memory_budget *budget)
{
	memory_limit_init(&budget->limit);
	budget->shares = share_out_memory(left_of(&budget->limit, 0, 0));
	budget->in_kernel = 0;
	budget->kills_at_start = memory_limit_kills(&budget->limit);
}

void memory_budget_deinit(struct memory_budget *budget)
{
	memory_limit_deinit(&budget->limit);
}

struct error *memory_budget_check(const struct memory_budget *budget)
{
	if (!budget->limit.bytes || budget->limit.bytes >= LOWEST_LIMIT)
		return NULL;
	return error_new("a recording needs %zu MiB of memory, and the limit of the cgroup %s is "
			 "%" PRIu64 " MiB; raise it",
			 LOWEST_LIMIT / MIB, budget->limit.folder, budget->limit.bytes / MIB);
}

void memory_budget_warn_of_kills(const struct memory_budget *budget)
{
	u64 kills = memory_limit_kills(&budget->limit);

	if (kills <= budget->kills_at_start)
		return;
	kills -= budget->kills_at_start;
	log_warning("the kernel killed %" PRIu64
		    " process%s for lack of memory, under the cgroup's "
		    "memory limit of %" PRIu64 " MiB that profile shares; raise the limit",
		    kills, kills == 1 ? "" : "es", budget->limit.bytes / MIB);
}

u64 memory_budget_room(const struct memory_budget *budget, pid_t worker)
{
	return budget ? left_of(&budget->limit, worker, budget->in_kernel + budget->shares.reserve)
		      : UINT64_MAX;
}
