#include "unit.h"

#include "unwind/stack_store.h"

#define TOP    0x7ff00000ULL
#define WORDS  8192
#define COPIES 100

/* Each word holds its own address. The innermost are the copy's own, and a piece is missing. */
static void make_copy(struct stack_copy *copy, u64 number)
{
	for (u64 address = TOP - 8 * (WORDS + number); address < TOP; address += 8)
		if (address / 4096 != TOP / 4096 - 3)
			stack_copy_add(copy, address,
				       &(u64){ address < TOP - 8 * WORDS ? number : address }, 8);
}

TEST(copies_of_one_stack_share_their_blocks_and_come_back_whole)
{
	struct stack_copy copies[COPIES] = { 0 };
	u32_vec blocks[COPIES] = { 0 };
	struct stack_store store;

	stack_store_init(&store);
	for (u64 i = 0; i < COPIES; i++) {
		make_copy(&copies[i], i);
		stack_store_put(&store, &copies[i], &blocks[i]);
	}
	assert_in_range(stack_store_bytes(&store), 8 * WORDS, 8 * WORDS * COPIES / 10);
	for (u64 i = 0; i < COPIES; i++) {
		struct stack_copy expected = { 0 };

		make_copy(&expected, i);
		stack_store_take(&store, &copies[i], &blocks[i]);
		assert_int_equal(copies[i].bytes.len, expected.bytes.len);
		assert_memory_equal(copies[i].bytes.items, expected.bytes.items,
				    expected.bytes.len);
		stack_copy_deinit(&copies[i]);
		stack_copy_deinit(&expected);
	}
	assert_int_equal(stack_store_bytes(&store), 0);
	stack_store_deinit(&store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_of_one_stack_share_their_blocks_and_come_back_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
