#include "base/gzip.h"

#include <libdeflate.h>
#include <zlib.h>

#include "base/io.h"

#define GZIP_WINDOW (16 + MAX_WBITS)
#define STEP	    MIB
/* A large profile takes most of its time here, and higher levels make it little smaller. */
#define LEVEL 1

/* Deflate can reach 1,032 to 1. Profiles of deep recursion, the most repetitive, stay near 200. */
#define HIGHEST_RATIO 500
#define SMALLEST_BOMB (128 * MIB)

bool is_gzip(const byte_vec *bytes)
{
	return bytes->len >= 2 && bytes->items[0] == 0x1f && bytes->items[1] == 0x8b;
}

/* libdeflate is three times as fast as zlib, but works only on whole buffers. */
void gzip_pack(const byte_vec *plain, byte_vec *out)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);
	size_t room = libdeflate_gzip_compress_bound(NULL, plain->len);
	u8 *packed = vec_extend(out, room);

	if (!compressor)
		out_of_memory();
	out->len -=
		room - libdeflate_gzip_compress(compressor, plain->items, plain->len, packed, room);
	libdeflate_free_compressor(compressor);
}

/* zlib counts in 32 bits, so it gets both buffers a step at a time. */
static int step(z_stream *stream, const byte_vec *in, byte_vec *out)
{
	int status;

	stream->avail_in = MIN((size_t)(in->items + in->len - stream->next_in), STEP);
	stream->next_out = vec_extend(out, STEP);
	stream->avail_out = STEP;
	status = inflate(stream, Z_NO_FLUSH);
	out->len -= stream->avail_out;
	if (status == Z_MEM_ERROR)
		out_of_memory();
	return status;
}

static struct error *unpack(z_stream *stream, const byte_vec *packed, byte_vec *out, size_t limit)
{
	for (;;) {
		int status = step(stream, packed, out);
		size_t taken = (size_t)(stream->next_in - packed->items);

		if (out->len > limit)
			return error_new("it unpacks to more than the limit of %zu MiB; split it",
					 limit / MIB);
		if (out->len > SMALLEST_BOMB && out->len / HIGHEST_RATIO > taken)
			return error_new("it unpacks to more than the limit of %d times its size, "
					 "as no profile does; if it is one, gunzip it first",
					 HIGHEST_RATIO);
		if (status == Z_STREAM_END && taken == packed->len)
			return NULL;
		if (status == Z_STREAM_END)
			inflateReset(stream);
		else if (status != Z_OK)
			return error_new("its gzip data is %s; copy or record it again",
					 status == Z_BUF_ERROR ? "cut short" : "damaged");
	}
}

/* The usual file: small, sound, and of one member, which ends in its size. */
static bool unpack_at_once(const byte_vec *packed, byte_vec *out, size_t limit)
{
	struct cursor end = cursor_from(cursor_over_bytes(packed), packed->len - sizeof(u32));
	struct libdeflate_decompressor *decompressor;
	size_t size = cursor_u32(&end), taken = 0;
	bool is_done;

	if (out->len + size > MIN(limit, SMALLEST_BOMB))
		return false;
	decompressor = libdeflate_alloc_decompressor();
	is_done = decompressor &&
		  !libdeflate_gzip_decompress_ex(decompressor, packed->items, packed->len,
						 vec_extend(out, size), size, &taken, NULL) &&
		  taken == packed->len;
	libdeflate_free_decompressor(decompressor);
	return is_done;
}

struct error *gzip_unpack(const byte_vec *packed, byte_vec *out, size_t limit)
{
	z_stream stream = { .next_in = packed->items };
	size_t before = out->len;
	struct error *error;

	if (unpack_at_once(packed, out, limit))
		return NULL;
	out->len = before;
	if (inflateInit2(&stream, GZIP_WINDOW))
		out_of_memory();
	error = unpack(&stream, packed, out, limit);
	inflateEnd(&stream);
	return error;
}
