#include "base/table.h"
#include "base/tree.h"
#include "unit.h"

struct pair {
	u32 key, value;
};

TEST(an_empty_table_has_nothing)
{
	struct table table = TABLE_OF(struct pair, value);
	u32 key = 0;

	assert_null(table_find(&table, &key));
	assert_int_equal(table_index(&table, &key), TABLE_NONE);
	assert_false(table_remove(&table, &key));
}

TEST(indexes_follow_arrival_and_survive_growth)
{
	struct table table = SET_OF(u64);

	for (int pass = 0; pass < 2; pass++) {
		for (u64 i = 0; i < 10000; i++) {
			u64 key = i << 32;
			bool added;

			assert_int_equal(table_intern(&table, &key, &added), i);
			assert_int_equal(added, pass == 0);
		}
	}
	table_deinit(&table);
}

/* The model is an array indexed by key, with 0 for absent. */
static void compare_with_model(u64 seed, u32 keys)
{
	struct table table = TABLE_OF(struct pair, value);
	u32 model[2000] = { 0 }, count = 0;

	for (u32 step = 1; step <= 20000; step++) {
		u32 key = random_below(&seed, keys);
		struct pair *pair = table_find(&table, &key);

		assert_int_equal(pair ? pair->value : 0, model[key]);
		count -= model[key] != 0;
		if (random_below(&seed, 2)) {
			pair = table_insert(&table, &key, NULL);
			assert_int_equal(pair->value, model[key]);
			pair->value = model[key] = step;
			count++;
		} else {
			assert_int_equal(table_remove(&table, &key), model[key] != 0);
			model[key] = 0;
		}
		assert_int_equal(table.len, count);
	}
	table_for_each(struct pair, pair, &table) {
		assert_int_equal(pair->value, model[pair->key]);
		model[pair->key] = 0;
		count--;
	}
	assert_int_equal(count, 0);
	table_deinit(&table);
}

TEST(random_changes_agree_with_an_array)
{
	for (u64 seed = 1; seed <= 10; seed++) {
		compare_with_model(seed, 12); /* probes wrap around the end */
		compare_with_model(seed, 2000);
	}
}

TEST(a_tree_gets_the_indexes_that_a_plain_table_would_give)
{
	struct table plain = SET_OF(struct pair);
	struct tree tree;
	u64 seed = 1;

	tree_init(&tree, sizeof(struct pair));
	table_intern(&plain, &(struct pair){ TABLE_NONE }, NULL);
	for (int path = 0; path < 5000; path++) {
		u32 node = TREE_ROOT;

		if (path % 1000 == 999)
			tree_shrink(&tree);
		for (u32 depth = random_below(&seed, 12); depth > 0; depth--) {
			u32 label = random_below(&seed, 4);
			struct pair child = { node, label };
			bool added, expected;

			node = tree_child(&tree, node, label, &added);
			assert_int_equal(node, table_intern(&plain, &child, &expected));
			assert_int_equal(added, expected);
		}
	}
	assert_true(tree.branches.used < plain.slots.used);
	tree_deinit(&tree);
	table_deinit(&plain);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_table_has_nothing),
		cmocka_unit_test(indexes_follow_arrival_and_survive_growth),
		cmocka_unit_test(random_changes_agree_with_an_array),
		cmocka_unit_test(a_tree_gets_the_indexes_that_a_plain_table_would_give),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
