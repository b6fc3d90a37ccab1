#include "stream/line_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/atomic_file.h"
#include "base/jobs.h"
#include "base/vec.h"

#define CAPACITY   MIB
#define FILE_CHUNK (64 * KIB)

/* Lines are numbered in the order in which they were put. */
struct line_writer {
	struct job closing;
	struct jobs *jobs;
	int wake_fd;
	int fd;	       /* the jobs' alone */
	bool has_file; /* a regular one */
	size_t waiting_bytes;
	u64 lines, discarded;
	_Atomic u64 begun; /* the first line that neither a write nor a discard has claimed */
	_Atomic u64 written;
	atomic_int error;
};

struct batch {
	struct job job;
	struct line_writer *writer;
	u64 first_line;
	size_t size;
	char text[];
};

static u64 count_lines(const char *text, size_t size)
{
	u64 lines = 0;

	for (const char *at = text, *end = at + size; at < end; lines++)
		at = (const char *)rawmemchr(at, '\n') + 1;
	return lines;
}

/* A FIFO that has no reader yet is only pinned. */
static bool await_reader(struct line_writer *writer)
{
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int pinned = -1;

	if (writer->error || !(fcntl(writer->fd, F_GETFL) & O_PATH))
		return !writer->error;
	path = must_asprintf("/proc/self/fd/%d", writer->fd);
	pinned = take_fd(&writer->fd);
	writer->fd = open(path, O_WRONLY | O_CLOEXEC);
	writer->error = writer->fd < 0 ? errno : 0;
	return writer->fd >= 0;
}

/* After @written bytes of @chunk: returns how many of them are whole lines. */
static size_t cut_to_whole_lines(struct line_writer *writer, const char *chunk, size_t written)
{
	const char *last = memrchr(chunk, '\n', written);
	size_t whole = last ? (size_t)(last + 1 - chunk) : 0;
	off_t end = lseek(writer->fd, 0, SEEK_CUR);
	struct stat file;

	/* Others may be writing to our stdout too. */
	if (writer->has_file && !fstat(writer->fd, &file) && file.st_size == end &&
	    !ftruncate(writer->fd, end - (off_t)(written - whole)))
		lseek(writer->fd, 0, SEEK_END);
	return whole;
}

static void write_chunk(struct line_writer *writer, const char *chunk, size_t size, u64 lines)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(writer->fd, chunk + done, size - done);
		int error = errno;

		if (count >= 0) {
			done += (size_t)count;
		} else if (error == EAGAIN) {
			poll(&(struct pollfd){ writer->fd, POLLOUT }, 1, -1);
		} else if (error != EINTR) {
			writer->written +=
				count_lines(chunk, cut_to_whole_lines(writer, chunk, done));
			writer->error = error;
			return;
		}
	}
	writer->written += lines;
}

/* As many lines as one write takes whole, and one at least. */
static size_t chunk_size(const struct line_writer *writer, const char *text, size_t size)
{
	size_t limit = MIN(size, writer->has_file ? FILE_CHUNK : PIPE_BUF);
	const char *last = memrchr(text, '\n', limit) ?: rawmemchr(text, '\n');

	return (size_t)(last + 1 - text);
}

static void write_batch(struct job *job)
{
	struct batch *batch = container_of(job, struct batch, job);
	struct line_writer *writer = batch->writer;
	u64 line = batch->first_line;

	if (!await_reader(writer))
		return;
	for (size_t at = 0, size; at < batch->size && !writer->error; at += size) {
		u64 lines;

		size = chunk_size(writer, batch->text + at, batch->size - at);
		lines = count_lines(batch->text + at, size);
		if (!atomic_compare_exchange_strong(&writer->begun, &line, line + lines))
			return;
		write_chunk(writer, batch->text + at, size, lines);
		line += lines;
	}
}

static void finish_batch(struct job *job)
{
	AUTO_FREE struct batch *batch = container_of(job, struct batch, job);

	batch->writer->waiting_bytes -= batch->size;
}

static void free_writer(struct job *closing)
{
	AUTO_FREE struct line_writer *writer = container_of(closing, struct line_writer, closing);

	close_fd(&writer->fd);
	close_fd(&writer->wake_fd);
}

static struct error *start(struct line_writer *writer, const char *path)
{
	struct stat file;

	writer->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (writer->wake_fd < 0)
		return error_errno("cannot wait for the writing of %s", path);
	TRY(growing_file_open(&writer->fd, path));
	writer->has_file = !fstat(writer->fd, &file) && S_ISREG(file.st_mode);
	writer->jobs = jobs_create(1, writer->wake_fd);
	return jobs_start_thread(writer->jobs)
		       ? NULL
		       : error_errno("cannot start a thread to write %s", path);
}

struct error *line_writer_create(struct line_writer **result, const char *path)
{
	struct line_writer *writer = must_calloc(1, sizeof(*writer));
	struct error *error;

	*writer = (struct line_writer){ { job_nothing, free_writer }, .fd = -1 };
	error = start(writer, path);
	if (error) {
		jobs_destroy(writer->jobs);
		free_writer(&writer->closing);
		return error;
	}
	/* A reader of a FIFO should see its end, even if no line comes. */
	line_writer_put(writer, "", 0);
	*result = writer;
	return NULL;
}

void line_writer_destroy(struct line_writer *writer)
{
	if (!writer)
		return;
	line_writer_discard(writer);
	jobs_submit(writer->jobs, &writer->closing);
	jobs_abandon(writer->jobs);
}

void line_writer_put(struct line_writer *writer, const char *lines, size_t size)
{
	struct batch *batch = must_reallocarray(NULL, 1, sizeof(*batch) + size);

	*batch = (struct batch){ { write_batch, finish_batch }, writer, writer->lines, size };
	memcpy(batch->text, lines, size);
	writer->lines += count_lines(lines, size);
	writer->waiting_bytes += size;
	jobs_submit(writer->jobs, &batch->job);
}

u64 line_writer_discard(struct line_writer *writer)
{
	u64 count = writer->lines - atomic_exchange(&writer->begun, writer->lines);

	writer->discarded += count;
	return count;
}

struct line_writer_status line_writer_status(struct line_writer *writer)
{
	eventfd_t wakes;
	int error;

	eventfd_read(writer->wake_fd, &wakes);
	jobs_collect(writer->jobs);
	error = writer->error;
	return (struct line_writer_status){ writer->lines - writer->discarded - writer->written,
					    error, error || writer->waiting_bytes < CAPACITY };
}

int line_writer_fd(const struct line_writer *writer)
{
	return writer->wake_fd;
}

bool line_writer_has_file(const struct line_writer *writer)
{
	return writer->has_file;
}
