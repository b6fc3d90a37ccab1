#include "input/load.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/gzip.h"
#include "base/io.h"
#include "base/log.h"

/* A .pb.gz that someone packed again is two layers. */
#define MAX_GZIP_LAYERS 3

/* Files that people may take for a profile that we read. */
static const struct {
	const char *start, *message;
} strangers[] = {
	{ "PERFILE2", "it is perf's own perf.data; convert it to folded stacks with "
		      "'perf script -i FILE | stackcollapse-perf.pl'" },
	{ "\x28\xb5\x2f\xfd", "it is packed with zstd; pipe it through zstdcat" },
	{ "\3757zXZ", "it is packed with xz; pipe it through xzcat" },
	{ "PK\3\4", "it is a zip archive; unzip it first" },
	{ "<!DOCTYPE", "it is a web page, which cannot be read back; save a .pb.gz beside it" },
	{ "<!doctype", "it is a web page, which cannot be read back; save a .pb.gz beside it" },
	{ "<?xml", "it is an SVG or XML file, which cannot be read back; save a .pb.gz beside it" },
	{ "{\n", "it is JSON, which cannot be read back; save a .pb.gz beside it" },
	{ "{\"", "it is JSON, which cannot be read back; save a .pb.gz beside it" },
	{ "\177ELF", "it is a program; to profile it, write 'profile -- PROGRAM'" },
};

static void replace(byte_vec *bytes, byte_vec *with)
{
	vec_deinit(bytes);
	*bytes = *with;
	*with = (byte_vec){ 0 };
}

/* By its byte order mark or, as a stack starts in ASCII, by where the zeroes are. */
static const char *utf16_encoding(struct cursor bytes)
{
	const u8 *start = cursor_take(&bytes, 2), *next = cursor_take(&bytes, 2);

	if (!start)
		return NULL;
	if ((start[0] == 0xff && start[1] == 0xfe) ||
	    (next && start[0] && !start[1] && next[0] && !next[1]))
		return "UTF-16LE";
	if ((start[0] == 0xfe && start[1] == 0xff) ||
	    (next && !start[0] && start[1] && !next[0] && next[1]))
		return "UTF-16BE";
	return NULL;
}

static struct error *convert_to_utf8(byte_vec *bytes, const char *encoding)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	size_t left = bytes->len, room = bytes->len / 2 * 3;
	AUTO_BYTES byte_vec text = { 0 };
	char *from = (char *)bytes->items, *to = (char *)vec_reserve(&text, room);

	if (converter == (iconv_t)-1)
		return error_errno("it is %s, which cannot be converted here", encoding);
	/* Half a character in a name spoils only that character. */
	while (iconv(converter, &from, &left, &to, &room) == (size_t)-1 && left >= 2) {
		to = mempcpy(to, "\xef\xbf\xbd", 3);
		room -= 3;
		from += 2;
		left -= 2;
	}
	iconv_close(converter);
	if (left)
		return error_new("it is %s text that is cut short; copy it again", encoding);
	text.len = (size_t)((u8 *)to - text.items);
	replace(bytes, &text);
	return NULL;
}

static struct error *decode(byte_vec *bytes)
{
	const char *encoding;

	for (int layer = 0; layer < MAX_GZIP_LAYERS && is_gzip(bytes); layer++) {
		AUTO_BYTES byte_vec plain = { 0 };

		TRY(gzip_unpack(bytes, &plain, MAX_INPUT_SIZE));
		replace(bytes, &plain);
	}
	encoding = is_pprof(cursor_over_bytes(bytes)) ? NULL
						      : utf16_encoding(cursor_over_bytes(bytes));
	return encoding ? convert_to_utf8(bytes, encoding) : NULL;
}

/* By its first line, so that damage further on is named by its line. */
static bool is_binary(struct cursor bytes)
{
	struct cursor line;

	if (cursor_accept(&bytes, "\x0a\x04\x08")) /* pprof's first sample type */
		return true;
	line = cursor_until(&bytes, '\n');
	return memchr(line.at, '\0', cursor_left(&line));
}

static struct error *read_decoded(struct merge *merge, struct cursor bytes,
				  const struct load_options *options, u64 *line)
{
	if (is_pprof(bytes) && options->column != ONLY_COUNT)
		return error_new("it is one profile; give profile diff both BEFORE and AFTER");
	if (is_pprof(bytes))
		return read_pprof(merge, bytes);
	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++)
		if (cursor_accept(&bytes, strangers[i].start))
			return error_new("%s", strangers[i].message);
	if (is_binary(bytes))
		return error_new(
			"it is neither folded stacks nor a whole pprof file; give one of those");
	return read_folded(merge, bytes, options->column, line);
}

struct error *load_bytes(struct merge *merge, byte_vec *bytes, const struct load_options *options)
{
	u64 line = 0;
	struct error *error =
		decode(bytes) ?: read_decoded(merge, cursor_over_bytes(bytes), options, &line);

	return line ? error_wrap(error, "%s:%" PRIu64, merge->name, line)
		    : error_wrap(error, "%s", merge->name);
}

static struct error *load_file(struct merge *merge, const char *path,
			       const struct load_options *options)
{
	bool is_stdin = !strcmp(path, "-");
	AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	AUTO_BYTES byte_vec bytes = { 0 };
	struct stat status;

	merge->name = is_stdin ? "stdin" : path;
	if (fd < 0 || fstat(fd, &status))
		return error_new("cannot open %s: %m; check the path", merge->name);
	errno = EFBIG;
	if ((u64)status.st_size <= MAX_INPUT_SIZE) {
		vec_reserve(&bytes, (size_t)status.st_size + READ_ALL_STEP);
		if (read_all(fd, &bytes, MAX_INPUT_SIZE))
			return load_bytes(merge, &bytes, options);
	}
	if (errno == EFBIG)
		return error_new("%s: it is larger than the limit of %zu MiB; split it",
				 merge->name, MAX_INPUT_SIZE / MIB);
	return error_errno("cannot read %s", merge->name);
}

struct error *load_profiles(struct profile **profile, const char *const *paths, size_t count,
			    const struct load_options *options)
{
	CLEANUP(merge_deinit) struct merge merge;

	merge_init(&merge);
	for (size_t i = 0; i < count; i++) {
		TRY(load_file(&merge, paths[i], options));
		if (options->warn_if_empty && !merge.has_samples)
			log_warning("%s: it has no stacks; check what wrote it", merge.name);
	}
	*profile = merge_finish(&merge);

	return NULL;
}
