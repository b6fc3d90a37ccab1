#include "base/gzip.h"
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

TEST(what_is_packed_comes_back_in_any_number_of_steps)
{
	const size_t sizes[] = { 0, 1, MIB - 1, MIB, 2 * MIB + 1 };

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_packed_comes_back_in_any_number_of_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
