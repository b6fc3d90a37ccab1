#include "base/gzip.h"
#include "base/gzip_packer.h"
#include "base/io.h"
#include "unit.h"

/* Stretches that repeat, and stretches that cannot be compressed. */
static void make_bytes(byte_vec *bytes, size_t size)
{
	u8 *next = vec_extend(bytes, size);
	u64 seed = 1;

	for (size_t i = 0; i < size; i++)
		next[i] = i / MIB == 1 ? random_below(&seed, 256) : i / 1000 % 251;
}

static void assert_same(const byte_vec *a, const byte_vec *b)
{
	assert_int_equal(a->len, b->len);
	assert_true(!memcmp(a->items, b->items, a->len));
}

TEST(zlib_reads_what_is_packed_in_any_number_of_pieces)
{
	const size_t sizes[] = { 0, 1, MIB - 1, MIB, 2 * MIB + 1, 14 * MIB };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		AUTO_BYTES byte_vec plain = { 0 };
		AUTO_BYTES byte_vec packed = { 0 };
		AUTO_BYTES byte_vec unpacked = { 0 };

		make_bytes(&plain, sizes[i]);
		gzip_pack(&plain, &packed);
		assert_succeeds(gzip_unpack(&packed, &unpacked, sizes[i]));
		assert_same(&unpacked, &plain);
	}
}

TEST(it_makes_no_difference_how_the_bytes_are_offered)
{
	AUTO_BYTES byte_vec plain = { 0 };
	AUTO_BYTES byte_vec waiting = { 0 };
	AUTO_BYTES byte_vec at_once = { 0 };
	AUTO_BYTES byte_vec in_steps = { 0 };
	struct gzip_packer *packer = gzip_packer_create(&in_steps);
	const size_t step = 100003;

	make_bytes(&plain, 35 * step);
	gzip_pack(&plain, &at_once);
	for (size_t at = 0; at < plain.len; at += step) {
		vec_append(&waiting, plain.items + at, step);
		gzip_packer_offer(packer, &waiting);
	}
	gzip_packer_finish(packer, &waiting);
	assert_same(&in_steps, &at_once);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(zlib_reads_what_is_packed_in_any_number_of_pieces),
		cmocka_unit_test(it_makes_no_difference_how_the_bytes_are_offered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
