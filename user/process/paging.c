#include "process/paging.h"

#include "base/io.h"

/* Each may wait for a disk, and files that must be pinned wait behind them. */
#define MOST_UNDER_WAY 16

struct page_job {
	struct job job;
	struct paging *paging;
	struct inspector *inspector;
	struct memory_read read;
};

static void run_page_job(struct job *job)
{
	struct page_job *page = container_of(job, struct page_job, job);
	AUTO_BYTES byte_vec bytes = { 0 };
	struct memory_read read = page->read;

	read.bytes = &bytes;
	inspect_memory(page->inspector, &read, 1);
}

static void finish_page_job(struct job *job)
{
	container_of(job, struct page_job, job)->paging->under_way--;
	job_free(job);
}

void page_in(struct paging *paging, struct inspector *inspector, struct thread_id thread,
	     u64 address, size_t size)
{
	struct page_job page = {
		{ run_page_job, finish_page_job }, paging, inspector, { thread, address, size }
	};

	if (paging->under_way == MOST_UNDER_WAY)
		return;
	paging->under_way++;
	jobs_submit(inspector->jobs, must_memdup(&page, sizeof(page)));
}
