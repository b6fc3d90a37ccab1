#include "worker/serve.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/usage.h"
#include "files/opener.h"
#include "tables/request.h"
#include "worker/call_site.h"
#include "worker/full_rule.h"
#include "worker/inflated.h"
#include "worker/runtime.h"
#include "worker/sandbox.h"
#include "worker/symbols.h"
#include "worker/unwind_table.h"

/* Files stay parsed between requests: one is asked about again as samples reach more of it. */
#define OPEN_FILES 4

struct received {
	struct request_header header;
	int fds[MOST_REQUEST_FILES];
	u64_vec arguments;
};

struct open_file {
	u32 binary, files; /* as in the request */
	struct elf_set set;
};

struct server {
	struct open_file open[OPEN_FILES]; /* the most recently used first */
	size_t open_count;
};

static bool receive_request(int socket, struct received *request)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(request->fds))];
	} control;
	struct iovec data = { &request->header, sizeof(request->header) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	struct cursor fds;
	ssize_t size;

	if (recvmsg(socket, &message, MSG_WAITALL) != sizeof(request->header) ||
	    message.msg_controllen < CMSG_LEN(0))
		return false;
	fds = cursor_over(control.bytes + CMSG_LEN(0), control.header.cmsg_len - CMSG_LEN(0));
	for (int file = 0; file < MOST_REQUEST_FILES; file++)
		request->fds[file] = request->header.files & (1U << file)
					     ? receive_if_in_flight((int)cursor_u32(&fds))
					     : -1;

	request->arguments.len = request->header.arguments;
	vec_reserve(&request->arguments, request->arguments.len);
	size = (ssize_t)(request->arguments.len * sizeof(u64));
	return !fds.failed &&
	       (!size || recv(socket, request->arguments.items, size, MSG_WAITALL) == size);
}

/* Makes the request's files the first in server->open. */
static struct error *open_files(struct server *server, struct received *request)
{
	struct open_file file = { request->header.binary,
				  request->header.files & ~(1U << FILE_SPLIT) };
	size_t at = 0;

	while (at < server->open_count &&
	       (server->open[at].binary != file.binary || server->open[at].files != file.files))
		at++;
	if (at < server->open_count) {
		file = server->open[at];
	} else {
		TRY(elf_set_init(&file.set, request->fds));
		if (at == OPEN_FILES)
			elf_set_deinit(&server->open[--at].set);
		else
			server->open_count++;
	}
	memmove(&server->open[1], &server->open[0], at * sizeof(file));
	server->open[0] = file;
	return NULL;
}

/* The next request has the copy in the place of the debug file, so this set must not stay open. */
static struct error *answer_with_copy(const struct received *request, struct outlet *outlet)
{
	struct error *error;
	struct elf_set set;

	TRY(elf_set_init(&set, request->fds));
	error = build_inflated_copy(&set, outlet);
	elf_set_deinit(&set);
	return error;
}

static void send_piece(const byte_vec *piece)
{
	struct reply_header reply = { piece->len, OUTCOME_PIECE };

	if (!write_all(STDIN_FILENO, &reply, sizeof(reply)) ||
	    !write_all(STDIN_FILENO, piece->items, piece->len))
		_exit(STATUS_DONE);
}

static struct error *answer(struct server *server, struct received *request, byte_vec *flat)
{
	struct outlet outlet = { flat, send_piece };
	struct elf_set *set = &server->open[0].set;

	if (request->header.type == REQUEST_INFLATED)
		return answer_with_copy(request, &outlet);
	TRY(open_files(server, request));
	switch (request->header.type) {
	case REQUEST_UNWIND_TABLE:
		build_unwind_table(set, &outlet);
		return NULL;
	case REQUEST_THOROUGH_TABLE:
		build_thorough_table(set, &outlet);
		return NULL;
	case REQUEST_FULL_RULE:
		vec_for_each(offset, &request->arguments)
			build_full_rule(set, *offset, flat);
		return NULL;
	case REQUEST_CALL_SITE:
		vec_for_each(offset, &request->arguments)
			build_call_site(set, *offset, flat);
		return NULL;
	case REQUEST_UNITS:
		build_units(set, &request->arguments, request->fds[FILE_SPLIT], flat);
		return NULL;
	case REQUEST_SYMBOLS:
		build_symbol_index(set, &outlet);
		return NULL;
	case REQUEST_CODE_SECTIONS:
		list_code_sections(set, flat);
		return NULL;
	case REQUEST_RUNTIME:
		describe_runtime(set, flat);
		return NULL;
	default:
		return error_new("the worker does not know request %u", request->header.type);
	}
}

static bool serve_one(struct server *server, int socket, struct received *request, int status_fd)
{
	AUTO_BYTES byte_vec flat = { 0 };
	struct reply_header reply;
	struct error *error;

	if (!receive_request(socket, request))
		return false;
	sandbox_renew_deadline();
	sandbox_limit_memory(data_size_from(status_fd) + request->header.room);
	errno = 0;
	error = answer(server, request, &flat);
	/* The libraries go on without what they cannot allocate, and the answer would be cached. */
	if (errno == ENOMEM || server->open[0].set.lacked_memory)
		out_of_memory();
	elf_set_drop_pages(&server->open[0].set);
	for (int file = 0; file < MOST_REQUEST_FILES; file++)
		close_fd(&request->fds[file]);
	if (error) {
		flat.len = 0;
		vec_append(&flat, error->message, strlen(error->message));
	}
	reply = (struct reply_header){ flat.len, error ? OUTCOME_FAILURE : OUTCOME_TABLES,
				       peak_rss_from(status_fd) };
	error_free(error);
	sandbox_cancel_deadline();
	return write_all(socket, &reply, sizeof(reply)) && write_all(socket, flat.items, flat.len);
}

static void report_no_memory(void)
{
	struct reply_header reply = { .outcome = OUTCOME_NO_MEMORY };

	write_all(STDIN_FILENO, &reply, sizeof(reply));
}

/* libdw does not check every allocation. One that failed may leave errno changed, but no room. */
static void explain_crash(int number __attribute__((unused)))
{
	if (errno == ENOMEM || mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				    -1, 0) == MAP_FAILED)
		report_no_memory();
	_exit(STATUS_FAILED);
}

int worker_main(void)
{
	AUTO_CLOSE int status_fd = open_own_status();
	const struct sigaction on_crash = { .sa_handler = explain_crash };
	struct received request = { 0 };
	struct server server = { 0 };

	sigaction(SIGSEGV, &on_crash, NULL);
	sigaction(SIGABRT, &on_crash, NULL);
	if (!sandbox_enter(data_size_from(status_fd) + MOST_WORKER_MEMORY))
		return STATUS_FAILED;
	keep_large_blocks_out_of_heap();
	before_out_of_memory(report_no_memory);
	/* Only libdw and libiberty call exit(), when an allocation fails. */
	atexit(report_no_memory);
	while (serve_one(&server, STDIN_FILENO, &request, status_fd))
		continue;
	/* Freeing what libdw holds takes long, and the process is about to go. */
	_exit(STATUS_DONE);
}
