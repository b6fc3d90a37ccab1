#include "pinned_binary.h"

#include <err.h>
#include <fcntl.h>

#include "base/error.h"
#include "base/memory.h"

struct binary *pin_binary(struct binaries *binaries, const char *path)
{
	struct binary binary = { .path = must_strdup(path),
				 .fd = open(path, O_PATH),
				 .root_fd = -1 };
	struct stat status;

	if (binary.fd < 0 || fstat(binary.fd, &status))
		err(STATUS_FAILED, "%s", path);
	binary.identity = file_identity_of(&status);
	return binaries_adopt(binaries, binary);
}
