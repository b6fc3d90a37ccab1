#include "parse/input.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/gzip.h"
#include "base/user_text.h"
#include "parse/readers.h"

/* A .pb.gz that someone packed again is two layers. */
#define MAX_GZIP_LAYERS 3

void input_deinit(struct input *input)
{
	vec_deinit(&input->bytes);
	vec_deinit(&input->spare);
}

static void swap_buffers(struct input *input)
{
	byte_vec spare = input->spare;

	input->spare = input->bytes;
	input->bytes = spare;
	input->bytes.len = 0;
}

static struct error *decode(struct input *input)
{
	for (int layer = 0; layer < MAX_GZIP_LAYERS && is_gzip(&input->bytes); layer++) {
		swap_buffers(input);
		TRY(gzip_unpack(&input->spare, &input->bytes, MAX_INPUT_SIZE));
	}
	input->is_pprof = is_pprof(cursor_over_bytes(&input->bytes));
	return input->is_pprof ? NULL : user_text_to_utf8(&input->bytes);
}

struct error *input_decode(struct input *input, const char *name)
{
	return error_wrap(decode(input), "%s", name);
}

struct error *input_read(struct input *input, int fd, const char *name)
{
	struct stat status;

	input->is_pprof = false;
	swap_buffers(input);
	if (fd < 0 || fstat(fd, &status))
		return error_new("cannot open %s: %m; check the path", name);
	errno = EFBIG;
	if ((u64)status.st_size <= MAX_INPUT_SIZE) {
		vec_reserve(&input->bytes, (size_t)status.st_size + READ_ALL_STEP);
		if (read_all(fd, &input->bytes, MAX_INPUT_SIZE))
			return input_decode(input, name);
	}
	if (errno == EFBIG)
		return error_new("%s: it is larger than the limit of %zu MiB; split it", name,
				 MAX_INPUT_SIZE / MIB);
	return error_errno("cannot read %s", name);
}
