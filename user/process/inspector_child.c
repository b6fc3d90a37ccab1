#include "process/inspector_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "base/io.h"
#include "files/child.h"

static bool read_memory(const struct inspection *inspection, byte_vec *bytes)
{
	struct iovec from = { (void *)inspection->address, inspection->size };
	struct iovec to = { vec_reserve(bytes, inspection->size), inspection->size };
	ssize_t got = process_vm_readv((pid_t)inspection->tid, &to, 1, &from, 1, 0);

	bytes->len = MAX(got, 0);
	return got >= 0;
}

static long times_slept(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static bool answer(const struct inspection *inspection, byte_vec *bytes)
{
	AUTO_FREE char *path = must_asprintf("/proc/%u/%s", inspection->tid, inspection->name);
	long slept_before = times_slept();
	struct inspection_reply reply;
	AUTO_CLOSE int fd = -1;
	bool done;

	bytes->len = 0;
	if (inspection->kind == INSPECT_MEMORY)
		done = read_memory(inspection, bytes);
	else if (inspection->kind == INSPECT_FILE)
		done = read_file_at(AT_FDCWD, path, bytes, LARGEST_INSPECTION);
	else
		done = (fd = open(path, O_PATH | O_CLOEXEC)) >= 0;
	reply = (struct inspection_reply){ done ? 0 : errno, done ? bytes->len : 0,
					   times_slept() != slept_before };
	return send_with_fds(STDIN_FILENO, &reply, sizeof(reply), &fd, fd >= 0) &&
	       write_all(STDIN_FILENO, bytes->items, reply.size);
}

int inspector_main(void)
{
	AUTO_BYTES byte_vec bytes = { 0 };
	struct inspection inspection;

	prctl(PR_SET_NAME, INSPECTOR_NAME);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (recv(STDIN_FILENO, &inspection, sizeof(inspection), MSG_WAITALL) ==
	       sizeof(inspection))
		if (!answer(&inspection, &bytes))
			return 1;
	return 0;
}
