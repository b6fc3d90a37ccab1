#include "capture/online_cpus.h"

#include <fcntl.h>

#include "base/io.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"

struct error *read_online_cpus(u32_vec *cpus)
{
	AUTO_BYTES byte_vec text = { 0 };
	struct cursor list;

	if (!read_file_at(AT_FDCWD, ONLINE_PATH, &text, MIB))
		return error_new("cannot read " ONLINE_PATH ": %m; mount sysfs on /sys");
	list = cursor_over_bytes(&text);
	cpus->len = 0;
	do {
		u64 first = cursor_number(&list, 10);
		u64 last = cursor_accept(&list, "-") ? cursor_number(&list, 10) : first;

		if (list.failed || last > INT32_MAX)
			return error_new(ONLINE_PATH " is not a list of CPUs");
		for (u64 cpu = first; cpu <= last; cpu++)
			vec_push(cpus, (u32)cpu);
	} while (cursor_accept(&list, ","));
	return NULL;
}
