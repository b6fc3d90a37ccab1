#include "doctor/process.h"

#include <errno.h>

#include "doctor/generated_code.h"
#include "doctor/mapped_files.h"
#include "process/moved_text.h"
#include "process/procfs.h"

static void print_heading(struct page *page, u32 pid)
{
	AUTO_FREE char *name = procfs_read_name(pid);

	page_end_line(page);
	page_put_wrapped(page, STYLE_STRONG, page_format(page, "Process %u, %s", pid, name));
	page_end_line(page);
	page_end_line(page);
}

static void explain_absence(struct findings *findings, const struct code_owner *owner)
{
	AUTO_CLOSE int fd = inspect_link(owner->inspector, owner->thread, "exe");

	findings->subject = "files";
	if (fd < 0 ? errno == ETIMEDOUT : owner->inspector->warned)
		found(findings, VERDICT_LIMIT,
		      "its memory does not answer; check the file systems and the swap that it "
		      "uses");
	else if (fd >= 0 || errno != ENOENT)
		found(findings, VERDICT_LIMIT,
		      "its mappings are closed to this user; run as root, or with CAP_SYS_PTRACE");
	else if (task_lives(owner->thread.pid, UNTIL_PROCESS_EXITS))
		found(findings, VERDICT_OK, "none, for it is a thread of the kernel");
	else
		found(findings, VERDICT_LIMIT, "it has exited; give the pid of one that runs");
}

static void examine_code(struct findings *findings, const struct code_owner *owner,
			 const struct address_space *space, const struct debug_search *search)
{
	struct fetcher_totals totals = { 0 };
	struct memory_budget memory;
	struct fetcher fetcher = { .worker.memory = &memory, .totals = &totals };
	struct binaries binaries;
	struct code_pool pool;
	bool has_scripts;

	memory_budget_init(&memory);
	/* What is wrong with the cache is among the machine's findings. */
	error_free(cache_open(&fetcher.cache, &search->settings->cache, true));
	code_pool_init(&pool);
	binaries_init(&binaries, &pool);
	has_scripts = examine_mapped_files(findings, owner, space, &binaries, &fetcher, search);
	examine_generated_code(findings, owner, space, &pool.stalls, has_scripts);
	binaries_deinit(&binaries);
	code_pool_deinit(&pool);
	worker_stop(&fetcher.worker);
	cache_close(fetcher.cache);
	memory_budget_deinit(&memory);
}

void examine_process(struct findings *findings, u32 pid, const struct debug_search *search)
{
	CLEANUP(inspector_deinit) struct inspector inspector;
	struct code_owner owner = { &inspector, { pid, procfs_living_thread(pid) } };
	CLEANUP(stalls_deinit) struct stalls stalls = NO_STALLS;
	struct address_space *space;

	inspector_init(&inspector, -1);
	space = read_maps_and_moved_text(&owner, &stalls);
	print_heading(&findings->page, pid);
	if (space)
		examine_code(findings, &owner, space, search);
	else
		explain_absence(findings, &owner);
	address_space_put(space);
}
