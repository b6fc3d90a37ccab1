#include "base/text_stream.h"

#include "base/vec.h"

struct text_stream {
	char **text;
	size_t *size;
	size_t capacity;
};

static ssize_t append(void *cookie, const char *data, size_t size)
{
	struct text_stream *stream = cookie;

	*stream->text = vec_grow(*stream->text, &stream->capacity, *stream->size + size + 1, 1);
	memcpy(*stream->text + *stream->size, data, size);
	*stream->size += size;
	(*stream->text)[*stream->size] = '\0';
	return (ssize_t)size;
}

static int seek(void *cookie, off64_t *offset, int whence)
{
	struct text_stream *stream = cookie;
	size_t position = (whence == SEEK_SET ? 0 : *stream->size) + (size_t)*offset;

	if (position > *stream->size)
		return -1;
	(*stream->text)[position] = '\0';
	*stream->size = position;
	*offset = (off64_t)position;
	return 0;
}

static int release(void *cookie)
{
	free(cookie);
	return 0;
}

FILE *must_open_text(char **text, size_t *size)
{
	struct text_stream *stream = must_calloc(1, sizeof(*stream));
	FILE *file =
		fopencookie(stream, "w", (cookie_io_functions_t){ NULL, append, seek, release });

	if (!file)
		out_of_memory();
	*text = must_strdup("");
	*size = 0;
	*stream = (struct text_stream){ text, size, 1 };
	return file;
}
