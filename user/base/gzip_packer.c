#include "base/gzip_packer.h"

#include <sched.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/jobs.h"

/* Higher levels take three times as long to make a profile a tenth smaller. */
#define LEVEL 2
/* As zlib has them at its fastest. */
#define GOOD_MATCH 4
#define NICE_MATCH 8
/* A piece cannot refer to the one before, which at this size costs a few thousandths. */
#define PIECE_SIZE MIB
/* One thread encodes a profile nearly as fast as the others then compress it. */
#define MOST_THREADS 6
#define MOST_PIECES  (2 * MOST_THREADS)
/* What deflateBound() does not allow for: the empty block that ends a piece on a whole byte. */
#define FLUSH_SIZE 16

struct piece {
	struct job job;
	byte_vec plain, packed;
	u32 crc;
	bool is_done;
};

struct gzip_packer {
	byte_vec *out;
	struct jobs *jobs;
	size_t helpers;			  /* threads beside the caller's */
	struct piece pieces[MOST_PIECES]; /* a ring */
	size_t submitted, written;
	u32 crc, size; /* of what has been written; the size wraps, as in the format */
};

static void compress_piece(struct piece *piece, int ending)
{
	z_stream stream = { .next_in = piece->plain.items, .avail_in = piece->plain.len };

	if (deflateInit2(&stream, LEVEL, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL - 1,
			 Z_DEFAULT_STRATEGY))
		out_of_memory();
	/* Where there is much to do, try one match only: a sixth faster, and 3 to 10% larger. */
	if (piece->plain.len == PIECE_SIZE)
		deflateTune(&stream, GOOD_MATCH, 0, NICE_MATCH, 1);
	piece->packed.len = 0;
	stream.avail_out = deflateBound(&stream, piece->plain.len) + FLUSH_SIZE;
	stream.next_out = vec_extend(&piece->packed, stream.avail_out);
	deflate(&stream, ending);
	piece->packed.len = stream.total_out;
	deflateEnd(&stream);
	piece->crc = crc32_z(0, piece->plain.items, piece->plain.len);
}

static void run_piece(struct job *job)
{
	compress_piece(container_of(job, struct piece, job), Z_SYNC_FLUSH);
}

static void note_done(struct job *job)
{
	container_of(job, struct piece, job)->is_done = true;
}

static void write_piece(struct gzip_packer *packer, const struct piece *piece)
{
	vec_append(packer->out, piece->packed.items, piece->packed.len);
	packer->crc = crc32_combine(packer->crc, piece->crc, (z_off_t)piece->plain.len);
	packer->size += piece->plain.len;
}

static void write_oldest(struct gzip_packer *packer)
{
	struct piece *piece = &packer->pieces[packer->written++ % MOST_PIECES];

	while (!piece->is_done) {
		jobs_await(packer->jobs, NS_PER_S);
		jobs_collect(packer->jobs);
	}
	write_piece(packer, piece);
}

/* Its text is empty. Submit it before asking for another. */
static struct piece *free_piece(struct gzip_packer *packer)
{
	struct piece *piece = &packer->pieces[packer->submitted % MOST_PIECES];

	if (packer->submitted - packer->written == MOST_PIECES)
		write_oldest(packer);
	piece->plain.len = 0;
	return piece;
}

static size_t count_undone(struct gzip_packer *packer)
{
	size_t count = 0;

	jobs_collect(packer->jobs);
	for (size_t i = packer->written; i < packer->submitted; i++)
		count += !packer->pieces[i % MOST_PIECES].is_done;
	return count;
}

/* Rather than wait for busy helpers, the caller does the work: on a full machine it may be first.
 */
static void submit(struct gzip_packer *packer, const u8 *bytes)
{
	struct piece *piece = free_piece(packer);

	vec_append(&piece->plain, bytes, PIECE_SIZE);
	piece->job = (struct job){ run_piece, note_done };
	piece->is_done = count_undone(packer) >= 2 * packer->helpers;
	packer->submitted++;
	if (piece->is_done)
		run_piece(&piece->job);
	else
		jobs_submit(packer->jobs, &piece->job);
}

/* Returns how many bytes they have. */
static size_t submit_whole_pieces(struct gzip_packer *packer, const byte_vec *plain)
{
	size_t taken = 0;

	for (; plain->len - taken >= PIECE_SIZE; taken += PIECE_SIZE)
		submit(packer, plain->items + taken);
	return taken;
}

/* The call fails only where there are more CPUs than the set holds. */
static unsigned int count_threads(void)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return MOST_THREADS;
	return MIN(CPU_COUNT(&allowed), MOST_THREADS);
}

struct gzip_packer *gzip_packer_create(byte_vec *out)
{
	/* Deflate, without a name or a time, from Unix. */
	static const u8 header[] = { 0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3 };
	struct gzip_packer *packer = must_calloc(1, sizeof(*packer));

	packer->out = out;
	packer->helpers = count_threads() - 1;
	packer->jobs = jobs_create(packer->helpers, -1);
	vec_append(out, header, sizeof(header));
	return packer;
}

void gzip_packer_offer(struct gzip_packer *packer, byte_vec *plain)
{
	vec_remove(plain, 0, submit_whole_pieces(packer, plain));
}

static void put_u32(byte_vec *out, u32 value)
{
	for (int shift = 0; shift < 32; shift += 8)
		vec_push(out, (u8)(value >> shift));
}

void gzip_packer_finish(struct gzip_packer *packer, const byte_vec *rest)
{
	size_t taken = submit_whole_pieces(packer, rest);
	struct piece *last = free_piece(packer);

	vec_append(&last->plain, rest->items + taken, rest->len - taken);
	compress_piece(last, Z_FINISH);
	while (packer->written < packer->submitted)
		write_oldest(packer);
	write_piece(packer, last);
	put_u32(packer->out, packer->crc);
	put_u32(packer->out, packer->size);

	jobs_destroy(packer->jobs);
	for (size_t i = 0; i < MOST_PIECES; i++) {
		vec_deinit(&packer->pieces[i].plain);
		vec_deinit(&packer->pieces[i].packed);
	}
	free(packer);
}

void gzip_pack(const byte_vec *plain, byte_vec *out)
{
	gzip_packer_finish(gzip_packer_create(out), plain);
}
