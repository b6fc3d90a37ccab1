#include "stream/line_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/atomic_file.h"
#include "base/vec.h"

#define CAPACITY   MIB
#define FILE_CHUNK (64 * KIB)

struct line_writer {
	pthread_t thread;
	int wake_fd;
	bool has_file; /* a regular one */
	/* The thread's alone: */
	int fd;
	byte_vec chunk;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	byte_vec text;
	size_t taken; /* of @text */
	u64 unwritten;
	int error;
	bool is_busy; /* in a system call that may never return */
	bool is_closing, is_abandoned;
};

static u64 count_lines(const void *text, size_t size)
{
	u64 lines = 0;

	for (const char *at = text, *end = at + size; at < end; lines++)
		at = (const char *)rawmemchr(at, '\n') + 1;
	return lines;
}

static size_t waiting_bytes(const struct line_writer *writer)
{
	return writer->text.len - writer->taken;
}

static void free_writer(struct line_writer *writer)
{
	close_fd(&writer->fd);
	close_fd(&writer->wake_fd);
	vec_deinit(&writer->chunk);
	vec_deinit(&writer->text);
	pthread_cond_destroy(&writer->changed);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
}

/* As many lines as one write takes whole, and one at least. */
static void take_chunk(struct line_writer *writer)
{
	size_t limit = MIN(waiting_bytes(writer), writer->has_file ? FILE_CHUNK : PIPE_BUF);
	const u8 *start = writer->text.items + writer->taken;
	const u8 *last = memrchr(start, '\n', limit) ?: rawmemchr(start, '\n');
	bool was_full = waiting_bytes(writer) >= CAPACITY / 2;

	vec_append(&writer->chunk, start, (size_t)(last + 1 - start));
	writer->taken += writer->chunk.len;
	if (writer->taken >= waiting_bytes(writer)) {
		memmove(writer->text.items, last + 1, waiting_bytes(writer));
		writer->text.len -= writer->taken;
		writer->taken = 0;
	}
	if (was_full && waiting_bytes(writer) < CAPACITY / 2)
		eventfd_write(writer->wake_fd, 1);
}

static int await_fifo_reader(struct line_writer *writer)
{
	AUTO_FREE char *path = must_asprintf("/proc/self/fd/%d", writer->fd);
	AUTO_CLOSE int pinned = writer->fd;

	writer->fd = open(path, O_WRONLY | O_CLOEXEC);
	return writer->fd < 0 ? errno : 0;
}

/* After @written bytes of the chunk: returns how many of them are whole lines. */
static size_t cut_to_whole_lines(struct line_writer *writer, size_t written)
{
	const u8 *last = memrchr(writer->chunk.items, '\n', written);
	size_t whole = last ? (size_t)(last + 1 - writer->chunk.items) : 0;
	off_t end = lseek(writer->fd, 0, SEEK_CUR);
	struct stat file;

	/* Others may be writing to our stdout too. */
	if (writer->has_file && !fstat(writer->fd, &file) && file.st_size == end &&
	    !ftruncate(writer->fd, end - (off_t)(written - whole)))
		lseek(writer->fd, 0, SEEK_END);
	return whole;
}

/* Returns an errno, and leaves in the chunk what was written. */
static int write_chunk(struct line_writer *writer)
{
	for (size_t done = 0; done < writer->chunk.len;) {
		ssize_t count =
			write(writer->fd, writer->chunk.items + done, writer->chunk.len - done);
		int error = errno;

		if (count >= 0) {
			done += (size_t)count;
		} else if (error == EAGAIN) {
			poll(&(struct pollfd){ writer->fd, POLLOUT }, 1, -1);
		} else if (error != EINTR) {
			writer->chunk.len = cut_to_whole_lines(writer, done);
			return error;
		}
	}
	return 0;
}

/* Called with the lock held, which it drops while @step runs. */
static void run_unlocked(struct line_writer *writer, int (*step)(struct line_writer *))
{
	u64 written;
	int error;

	writer->is_busy = true;
	pthread_mutex_unlock(&writer->lock);
	error = step(writer);
	written = count_lines(writer->chunk.items, writer->chunk.len);
	writer->chunk.len = 0;
	pthread_mutex_lock(&writer->lock);
	writer->is_busy = false;
	writer->error = error;
	writer->unwritten -= written;
	if (error || !writer->unwritten)
		eventfd_write(writer->wake_fd, 1);
}

static void *serve(void *argument)
{
	struct line_writer *writer = argument;
	bool is_abandoned;

	pthread_mutex_lock(&writer->lock);
	if (!writer->is_closing && (fcntl(writer->fd, F_GETFL) & O_PATH))
		run_unlocked(writer, await_fifo_reader);
	while (!writer->is_closing) {
		if (writer->error || !waiting_bytes(writer)) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}
		take_chunk(writer);
		run_unlocked(writer, write_chunk);
	}
	is_abandoned = writer->is_abandoned;
	pthread_mutex_unlock(&writer->lock);
	if (is_abandoned)
		free_writer(writer);
	return NULL;
}

static struct error *start(struct line_writer *writer, const char *path)
{
	struct stat file;

	writer->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (writer->wake_fd < 0)
		return error_errno("cannot wait for the writing of %s", path);
	TRY(growing_file_open(&writer->fd, path));
	writer->has_file = !fstat(writer->fd, &file) && S_ISREG(file.st_mode);
	errno = pthread_create(&writer->thread, NULL, serve, writer);
	return errno ? error_errno("cannot start a thread to write %s", path) : NULL;
}

struct error *line_writer_create(struct line_writer **result, const char *path)
{
	struct line_writer *writer = must_calloc(1, sizeof(*writer));
	struct error *error;

	writer->fd = -1;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);
	error = start(writer, path);
	if (error)
		free_writer(writer);
	else
		*result = writer;
	return error;
}

void line_writer_destroy(struct line_writer *writer)
{
	pthread_t thread;
	bool is_busy;

	if (!writer)
		return;
	pthread_mutex_lock(&writer->lock);
	thread = writer->thread;
	is_busy = writer->is_abandoned = writer->is_busy;
	writer->is_closing = true;
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
	if (is_busy) {
		pthread_detach(thread);
		return;
	}
	pthread_join(thread, NULL);
	free_writer(writer);
}

void line_writer_put(struct line_writer *writer, const char *lines, size_t size)
{
	u64 count = count_lines(lines, size);

	pthread_mutex_lock(&writer->lock);
	writer->unwritten += count;
	if (!writer->error)
		vec_append(&writer->text, lines, size);
	pthread_cond_signal(&writer->changed);
	pthread_mutex_unlock(&writer->lock);
}

u64 line_writer_discard(struct line_writer *writer)
{
	u64 count = 0;

	pthread_mutex_lock(&writer->lock);
	if (waiting_bytes(writer))
		count = count_lines(writer->text.items + writer->taken, waiting_bytes(writer));
	writer->unwritten -= count;
	writer->text.len = writer->taken = 0;
	pthread_mutex_unlock(&writer->lock);
	return count;
}

struct line_writer_status line_writer_status(struct line_writer *writer)
{
	struct line_writer_status status;
	eventfd_t wakes;

	eventfd_read(writer->wake_fd, &wakes);
	pthread_mutex_lock(&writer->lock);
	status = (struct line_writer_status){ writer->unwritten, writer->error,
					      writer->error || waiting_bytes(writer) < CAPACITY };
	pthread_mutex_unlock(&writer->lock);
	return status;
}

int line_writer_fd(const struct line_writer *writer)
{
	return writer->wake_fd;
}

bool line_writer_has_file(const struct line_writer *writer)
{
	return writer->has_file;
}
