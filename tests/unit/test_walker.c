/* Hand-built stacks, replayed through the walker with made-up rules. */
#include "unit.h"

#include <dwarf.h>
#include <ucontext.h>

#include "unwind/full_rule.h"
#include "unwind/replay.h"

/* Function n takes 256 bytes of a file, from offset 256 * n. Generated code follows the file. */
enum function {
	LEAF,
	MIDDLE,
	OUTER,
	ENTRY,
	FUNCTIONS,
	GENERATED = FUNCTIONS
};

#define CODE		0x400000ULL
#define START(function) (CODE + 256ULL * (function))
#define IN(function)	(START(function) + 0x20)
#define STACK		0x7ff00000ULL
#define STACK_WORDS	64
#define WORD(index)	(STACK + 8ULL * (index))

struct scene {
	struct rule_source source;
	struct unwind_rule rules[FUNCTIONS];
	byte_vec full_rules[FUNCTIONS];
	bool is_late[FUNCTIONS];
	struct call_site call_sites[FUNCTIONS];
	u64 stack[STACK_WORDS];
	struct binary file;
	struct handover handover;
	struct walk_state *start; /* in that */
	struct replay replay;
};

#define SCENE_TEST(name)                            \
	static void name##_in(struct scene *scene); \
	TEST(name)                                  \
	{                                           \
		struct scene scene;                 \
		scene_init(&scene);                 \
		name##_in(&scene);                  \
		scene_deinit(&scene);               \
	}                                           \
	static void name##_in(struct scene *scene)

static bool find_rule(struct rule_source *source, struct file_offset code, struct unwind_rule *rule)
{
	struct scene *scene = container_of(source, struct scene, source);

	assert_ptr_equal(code.binary, &scene->file);
	if (scene->is_late[code.offset / 256])
		return false;
	*rule = scene->rules[code.offset / 256];
	return true;
}

static const byte_vec *find_full_rule(struct rule_source *source, struct file_offset code)
{
	const byte_vec *rule =
		&container_of(source, struct scene, source)->full_rules[code.offset / 256];

	return rule->len ? rule : NULL;
}

static bool find_call_site(struct rule_source *source, struct file_offset after,
			   struct call_site *site)
{
	*site = container_of(source, struct scene, source)->call_sites[after.offset / 256];
	return true;
}

/* A thread that was sampled in LEAF, with sp at word 0. Only ENTRY has a rule yet. */
static void scene_init(struct scene *scene)
{
	*scene = (struct scene){ .source = { find_rule, find_full_rule, find_call_site },
				 .rules[ENTRY] = { RULE_ENTRY },
				 .start = &scene->handover.stop };
	*scene->start = (struct walk_state){ .regs = { { [X86_SP] = STACK, [X86_IP] = IN(LEAF) },
						       ALL_REGISTERS },
					     .max_depth = STACK_WORDS,
					     .interrupted = true };
}

static void scene_deinit(struct scene *scene)
{
	for (int i = 0; i < FUNCTIONS; i++)
		vec_deinit(&scene->full_rules[i]);
	replay_deinit(&scene->replay);
}

static struct unwind_rule from(enum x86_register base, int words)
{
	return (struct unwind_rule){ RULE_OFFSET, base, .words = (__s16)words };
}

/* What the word of a return address holds, and what a frame pointer points to. */
static void put_frame(struct scene *scene, int word, u64 bp, u64 return_address)
{
	scene->stack[word] = bp;
	scene->stack[word + 1] = return_address;
}

/* CFA = @base + @size. The return address is below it, and @saved, unless it is ip, below that. */
static void set_full_rule(struct scene *scene, enum function function, u64 base, u64 size,
			  int saved)
{
	const struct dwarf_operation cfa = { DW_OP_bregx, base, size };

	flat_put(&scene->full_rules[function], &cfa, sizeof(cfa));
	for (int number = 0; number < REGISTER_COUNT; number++) {
		const struct dwarf_operation place[] = {
			{ DW_OP_call_frame_cfa }, { DW_OP_plus_uconst, number == X86_IP ? -8 : -16 }
		};

		flat_put(&scene->full_rules[function], place,
			 number == X86_IP || number == saved ? sizeof(place) : 0);
	}
}

static struct raw_frame frame_at(u64 address)
{
	return make_frame(address < START(GENERATED) ? FRAME_FILE : FRAME_GENERATED, 1,
			  address - CODE);
}

/* Hands the walk over at *scene->start, with @count frames found so far. */
static void hand_over(struct scene *scene, const struct raw_frame *frames, size_t count)
{
	struct replay *replay = &scene->replay;

	if (!count)
		scene->handover.start = scene->start->regs;
	replay_deinit(replay);
	replay_init(replay, &scene->handover, frames, count);
	stack_copy_add(&replay->stack, STACK, scene->stack, sizeof(scene->stack));
	vec_push(&replay->ranges, { CODE, START(GENERATED), frame_at(CODE), &scene->file });
	vec_push(&replay->ranges,
		 { START(GENERATED), START(GENERATED + 1), frame_at(START(GENERATED)) });
}

static bool run(struct scene *scene, struct rule_source *source)
{
	hand_over(scene, NULL, 0);
	return replay_run(&scene->replay, source);
}

static void check_walk(struct scene *scene, enum walk_end end, const u64 *functions, size_t count)
{
	assert_int_equal(replay_run(&scene->replay, &scene->source), end != WALK_NEEDS_TABLE);
	assert_int_equal(scene->replay.end, end);
	assert_int_equal(scene->replay.frames.len, count);
	for (size_t i = 0; i < count; i++) {
		struct raw_frame frame = scene->replay.frames.items[i];

		assert_int_equal(frame_offset(frame) / 256, functions[i]);
		assert_int_equal(frame_kind(frame),
				 functions[i] == GENERATED ? FRAME_GENERATED : FRAME_FILE);
	}
}

#define assert_walk(...) (hand_over(scene, NULL, 0), assert_walk_goes_on(__VA_ARGS__))
#define assert_walk_goes_on(end, ...) \
	check_walk(scene, end, (u64[]){ __VA_ARGS__ }, ARRAY_SIZE(((u64[]){ __VA_ARGS__ })))

SCENE_TEST(saved_bp_and_bx_are_restored_for_callers)
{
	scene->rules[LEAF] = (struct unwind_rule){ RULE_OFFSET, X86_SP, 2, 3, .words = 3 };
	scene->rules[MIDDLE] = from(X86_BP, 2);
	scene->rules[OUTER] = from(X86_BX, 4);
	scene->stack[0] = WORD(20);
	put_frame(scene, 1, WORD(10), IN(MIDDLE));
	scene->stack[11] = IN(OUTER);
	scene->stack[23] = IN(ENTRY);
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, OUTER, ENTRY);
}

SCENE_TEST(only_return_addresses_are_looked_up_one_byte_back)
{
	scene->start->regs.values[X86_IP] = START(MIDDLE);
	scene->rules[MIDDLE] = from(X86_SP, 1);
	scene->rules[OUTER] = from(X86_SP, 1);
	put_frame(scene, 0, START(OUTER + 1), IN(ENTRY));
	assert_walk(WALK_WHOLE, MIDDLE, OUTER, ENTRY);
	assert_int_equal(frame_offset(scene->replay.frames.items[1]), START(OUTER + 1) - 1 - CODE);
}

SCENE_TEST(a_realigned_frame_keeps_its_cfa_in_memory)
{
	/* CFA = bp[-1] + 8 */
	scene->rules[LEAF] =
		(struct unwind_rule){ RULE_INDIRECT, X86_BP, SLOT_AT_BP, .words = -64 + 1 };
	scene->rules[MIDDLE] = from(X86_BP, 2);
	scene->start->regs.values[X86_BP] = WORD(4);
	put_frame(scene, 3, WORD(9), WORD(12));
	scene->stack[9] = IN(MIDDLE);
	scene->stack[13] = IN(ENTRY);
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
}

SCENE_TEST(a_plt_stub_has_pushed_a_word_from_some_byte_on)
{
	scene->rules[LEAF] = (struct unwind_rule){ RULE_PLT, .words = 11 };
	scene->rules[MIDDLE] = from(X86_SP, 1);
	put_frame(scene, 0, IN(MIDDLE), IN(ENTRY));
	scene->start->regs.values[X86_IP] = IN(LEAF) + 10;
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
	scene->start->regs.values[X86_IP] = IN(LEAF) + 11;
	assert_walk(WALK_WHOLE, LEAF, ENTRY);
}

SCENE_TEST(a_signal_frame_restores_every_register)
{
	static const int places[] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
		REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
	};
	u64 *saved = scene->stack + 11 + offsetof(ucontext_t, uc_mcontext.gregs) / 8;

	/* The handler's stack lies above the one that the signal interrupted. */
	scene->start->regs.values[X86_SP] = WORD(10);
	scene->rules[LEAF] = from(X86_SP, 1);
	scene->rules[MIDDLE].kind = RULE_SIGNAL;
	scene->stack[10] = IN(MIDDLE);
	scene->stack[3] = IN(ENTRY);
	for (size_t number = 0; number < ARRAY_SIZE(places); number++) {
		memset(saved, 0, sizeof(gregset_t));
		saved[REG_RIP] = START(OUTER);
		saved[places[number]] = WORD(2);
		scene->rules[OUTER] = from(number, 2);
		assert_walk(WALK_WHOLE, LEAF, MIDDLE, OUTER, ENTRY);
		assert_int_equal(frame_offset(scene->replay.frames.items[1]), IN(MIDDLE) - CODE);
	}
}

SCENE_TEST(vfork_holds_its_return_address_in_a_register)
{
	scene->rules[LEAF] = (struct unwind_rule){ RULE_POPPED, X86_DI };
	scene->rules[MIDDLE] = from(X86_SP, 1);
	scene->start->regs.values[X86_DI] = IN(MIDDLE);
	scene->stack[0] = IN(ENTRY);
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
}

SCENE_TEST(clone_has_a_caller_only_in_the_parent)
{
	scene->rules[LEAF].kind = RULE_CLONE;
	scene->stack[0] = IN(ENTRY);
	assert_walk(WALK_WHOLE, LEAF);
	scene->start->regs.values[X86_AX] = 1234;
	assert_walk(WALK_WHOLE, LEAF, ENTRY);
}

SCENE_TEST(only_a_stack_switch_may_lead_below_sp)
{
	scene->start->regs.values[X86_SP] = WORD(30);
	scene->start->regs.values[X86_BP] = WORD(2);
	put_frame(scene, 2, 0, IN(ENTRY));
	assert_walk(WALK_NO_RULE, LEAF);
	scene->rules[LEAF].kind = RULE_OTHER_STACK;
	assert_walk(WALK_WHOLE, LEAF, ENTRY);
}

SCENE_TEST(a_stack_is_truncated_only_beyond_the_depth_limit)
{
	scene->rules[LEAF] = from(X86_SP, 1);
	put_frame(scene, 0, IN(LEAF), IN(ENTRY));
	scene->start->max_depth = 3;
	assert_walk(WALK_WHOLE, LEAF, LEAF, ENTRY);
	scene->start->max_depth = 2;
	assert_walk(WALK_TRUNCATED, LEAF, LEAF);
}

SCENE_TEST(tables_take_over_again_after_frame_pointers)
{
	scene->rules[LEAF] = from(X86_SP, 1);
	scene->rules[OUTER] = from(X86_SP, 3);
	scene->start->regs.values[X86_BP] = WORD(4);
	scene->stack[0] = IN(GENERATED);
	put_frame(scene, 4, WORD(8), IN(MIDDLE));
	put_frame(scene, 8, 1, IN(OUTER));
	scene->stack[12] = IN(ENTRY);
	assert_walk(WALK_WHOLE, LEAF, GENERATED, MIDDLE, OUTER, ENTRY);
}

SCENE_TEST(a_leaf_outside_its_frame_keeps_its_caller)
{
	static const struct {
		u32 code;
		int pushed;
	} leaves[] = { { 0xfa1e0ff3, 0 }, { 0xe5894855, 0 }, { 0x90e58948, 1 }, { 0x909090c3, 0 } };

	scene->start->regs.values[X86_BP] = WORD(4);
	put_frame(scene, 4, 0, IN(ENTRY));
	for (size_t i = 0; i < ARRAY_SIZE(leaves); i++) {
		put_frame(scene, 0, WORD(4), 0);
		scene->stack[leaves[i].pushed] = IN(MIDDLE);
		scene->handover.leaf_code = leaves[i].code;
		assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
	}
}

SCENE_TEST(a_bad_frame_pointer_invents_nothing)
{
	const u64 pointers[] = { 0, 1, WORD(2), WORD(4) + 4, WORD(STACK_WORDS - 1), -8ULL };

	put_frame(scene, 2, WORD(4), WORD(4));
	put_frame(scene, 5, IN(ENTRY) << 32, 0);
	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		scene->start->regs.values[X86_BP] = pointers[i];
		assert_walk(WALK_NO_RULE, LEAF);
	}
}

SCENE_TEST(a_frame_pointer_cycle_ends)
{
	scene->start->regs.values[X86_BP] = WORD(2);
	put_frame(scene, 2, WORD(2), IN(MIDDLE));
	assert_walk(WALK_NO_RULE, LEAF, MIDDLE);
}

SCENE_TEST(a_null_frame_pointer_is_an_entry_only_near_the_top)
{
	put_frame(scene, 0, 0, IN(MIDDLE));
	scene->start->regs.values[X86_BP] = WORD(0);
	scene->start->main_stack = WORD(4);
	assert_walk(WALK_WHOLE, LEAF, MIDDLE);
	scene->start->main_stack = WORD(STACK_WORDS);
	assert_walk(WALK_NO_RULE, LEAF, MIDDLE);
}

SCENE_TEST(a_bad_rule_invents_nothing)
{
	scene->stack[0] = WORD(1);
	scene->rules[LEAF] = from(X86_SP, 1);
	assert_walk(WALK_BAD_RULE, LEAF);
	scene->rules[LEAF] = from(X86_SP, 0);
	assert_walk(WALK_BAD_RULE, LEAF);
	scene->rules[LEAF] = from(X86_SP, STACK_WORDS + 1);
	assert_walk(WALK_UNREADABLE, LEAF);
}

SCENE_TEST(a_32_bit_task_has_words_of_4_bytes_for_rules_and_frame_pointers)
{
	scene->rules[LEAF] = from(X86_SP, 2);
	scene->start->regs.is_32bit = true;
	scene->start->regs.values[X86_BP] = WORD(2);
	scene->stack[0] = IN(MIDDLE) << 32;
	scene->stack[1] = -1;
	scene->stack[2] = IN(ENTRY) << 32;
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
}

SCENE_TEST(a_derived_step_must_return_to_after_a_call)
{
	scene->rules[LEAF] = as_derived(from(X86_SP, 1));
	scene->rules[MIDDLE] = from(X86_SP, 1);
	put_frame(scene, 0, IN(MIDDLE), IN(ENTRY));
	assert_walk(WALK_BAD_RULE, LEAF);
	scene->call_sites[MIDDLE].is_call = true;
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
}

SCENE_TEST(a_null_return_address_ends_only_a_described_caller_off_the_main_stack)
{
	scene->rules[LEAF] = from(X86_SP, 2);
	assert_walk(WALK_BAD_RULE, LEAF);
	scene->stack[1] = IN(MIDDLE);
	scene->rules[MIDDLE] = from(X86_SP, 2);
	assert_walk(WALK_WHOLE, LEAF, MIDDLE);
	scene->start->main_stack = WORD(STACK_WORDS);
	assert_walk(WALK_BAD_RULE, LEAF, MIDDLE);
}

SCENE_TEST(a_dead_end_does_not_try_the_frame_pointer)
{
	scene->start->regs.values[X86_BP] = WORD(2);
	put_frame(scene, 2, 0, IN(ENTRY));
	assert_walk(WALK_WHOLE, LEAF, ENTRY);
	scene->rules[LEAF] = DEAD_END;
	assert_walk(WALK_NO_RULE, LEAF);
}

SCENE_TEST(a_planted_return_address_ends_a_stack_and_is_no_frame)
{
	scene->rules[LEAF] = from(X86_SP, 1);
	scene->rules[MIDDLE].kind = RULE_PLANTED;
	scene->stack[0] = IN(MIDDLE);
	assert_walk(WALK_WHOLE, LEAF);
	/* A sample there is at the last byte of the function before, which is a return. */
	scene->start->regs.values[X86_IP] = IN(MIDDLE);
	scene->stack[0] = IN(ENTRY);
	assert_walk(WALK_WHOLE, MIDDLE, ENTRY);
}

SCENE_TEST(without_a_source_only_frame_pointers_count)
{
	scene->rules[LEAF].kind = RULE_ENTRY;
	scene->start->regs.values[X86_BP] = WORD(2);
	put_frame(scene, 2, 0, IN(ENTRY));
	assert_true(run(scene, NULL));
	assert_int_equal(scene->replay.end, WALK_WHOLE);
	assert_int_equal(scene->replay.frames.len, 2);
}

SCENE_TEST(a_replay_waits_for_its_table_and_its_full_rule)
{
	scene->rules[LEAF] = from(X86_SP, 1);
	scene->rules[MIDDLE].kind = RULE_FULL;
	scene->stack[0] = IN(MIDDLE);
	scene->stack[5] = IN(ENTRY);
	scene->is_late[MIDDLE] = true;
	assert_walk(WALK_NEEDS_TABLE, LEAF, MIDDLE);
	scene->is_late[MIDDLE] = false;
	assert_walk_goes_on(WALK_NEEDS_TABLE, LEAF, MIDDLE);
	set_full_rule(scene, MIDDLE, X86_SP, 40, X86_IP);
	assert_walk_goes_on(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
}

/* LEAF has saved r12, which rows do not carry, and MIDDLE's frame is found by it. */
static void base_middle_on_r12(struct scene *scene)
{
	scene->rules[LEAF] = from(X86_SP, 2);
	scene->rules[MIDDLE] = from(X86_R12, 1);
	set_full_rule(scene, LEAF, X86_SP, 16, X86_R12);
	set_full_rule(scene, MIDDLE, X86_R12, 8, X86_IP);
	put_frame(scene, 0, WORD(9), IN(MIDDLE));
	scene->stack[9] = IN(ENTRY);
}

SCENE_TEST(full_rules_restore_a_register_that_rows_do_not_carry)
{
	base_middle_on_r12(scene);
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
}

SCENE_TEST(a_scratch_register_survives_a_call_that_has_rules)
{
	scene->rules[MIDDLE] = from(X86_AX, 1);
	set_full_rule(scene, LEAF, X86_SP, 16, X86_IP);
	set_full_rule(scene, MIDDLE, X86_AX, 8, X86_IP);
	scene->start->regs.values[X86_AX] = WORD(5);
	scene->start->regs.values[X86_BP] = WORD(0);
	put_frame(scene, 0, 0, IN(MIDDLE));
	scene->stack[5] = IN(ENTRY);
	assert_walk(WALK_NO_RULE, LEAF, MIDDLE);
	scene->rules[LEAF] = from(X86_SP, 2);
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
	scene->rules[LEAF].kind = RULE_FULL;
	assert_walk(WALK_WHOLE, LEAF, MIDDLE, ENTRY);
}

/* The kernel has come through LEAF and generated code to MIDDLE, whose frame starts at @sp. */
static void hand_over_in_middle(struct scene *scene, u64 sp)
{
	const struct raw_frame found[] = { frame_at(IN(LEAF)), frame_at(IN(GENERATED) - 1),
					   frame_at(IN(MIDDLE) - 1) };

	scene->handover.start = scene->start->regs;
	scene->start->regs = (struct registers){ 0 };
	register_set(&scene->start->regs, X86_IP, IN(MIDDLE));
	register_set(&scene->start->regs, X86_SP, sp);
	scene->start->interrupted = false;
	scene->start->depth = ARRAY_SIZE(found);
	walk_prepare_retry(scene->start, WALK_NEEDS_TABLE);
	hand_over(scene, found, ARRAY_SIZE(found));
}

SCENE_TEST(a_walk_goes_on_after_frames_that_only_the_kernel_could_find)
{
	scene->is_late[LEAF] = true;
	scene->rules[MIDDLE] = from(X86_SP, 1);
	scene->stack[20] = IN(ENTRY);
	hand_over_in_middle(scene, WORD(20));
	assert_walk_goes_on(WALK_WHOLE, LEAF, GENERATED, MIDDLE, ENTRY);
}

SCENE_TEST(the_kernels_frames_stay_when_a_second_walk_ends_before_them)
{
	scene->rules[MIDDLE] = from(X86_R12, 1);
	scene->rules[LEAF] = from(X86_SP, STACK_WORDS + 1);
	set_full_rule(scene, LEAF, X86_SP, 8 * STACK_WORDS + 8, X86_IP);
	hand_over_in_middle(scene, WORD(2 * STACK_WORDS));
	assert_walk_goes_on(WALK_UNREADABLE, LEAF, GENERATED, MIDDLE);
}

SCENE_TEST(two_walks_that_disagree_are_not_spliced)
{
	scene->rules[MIDDLE] = from(X86_R12, 1);
	scene->rules[LEAF] = from(X86_SP, 1);
	set_full_rule(scene, LEAF, X86_SP, 8, X86_IP);
	scene->stack[0] = IN(OUTER);
	hand_over_in_middle(scene, WORD(20));
	assert_walk_goes_on(WALK_NO_RULE, LEAF, OUTER);
}

SCENE_TEST(a_row_that_corrects_its_full_rule_holds_in_a_second_walk)
{
	scene->rules[MIDDLE] = from(X86_R12, 1);
	scene->rules[LEAF] = from(X86_SP, 2);
	set_full_rule(scene, LEAF, X86_SP, 8, X86_IP);
	set_full_rule(scene, MIDDLE, X86_R12, 8, X86_IP);
	scene->stack[0] = IN(OUTER);
	scene->stack[1] = IN(MIDDLE);
	assert_walk(WALK_NO_RULE, LEAF, MIDDLE);
}

TEST(a_frame_keeps_its_kind_and_any_address)
{
	const u64 addresses[] = { 0, 0x00ffffffffffffff, 0xffffffffff600400 };

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		struct raw_frame frame = make_frame(FRAME_GENERATED, 1, addresses[i]);

		assert_int_equal(frame_kind(frame), FRAME_GENERATED);
		assert_int_equal(frame_offset(frame), addresses[i]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saved_bp_and_bx_are_restored_for_callers),
		cmocka_unit_test(only_return_addresses_are_looked_up_one_byte_back),
		cmocka_unit_test(a_realigned_frame_keeps_its_cfa_in_memory),
		cmocka_unit_test(a_plt_stub_has_pushed_a_word_from_some_byte_on),
		cmocka_unit_test(a_signal_frame_restores_every_register),
		cmocka_unit_test(vfork_holds_its_return_address_in_a_register),
		cmocka_unit_test(clone_has_a_caller_only_in_the_parent),
		cmocka_unit_test(only_a_stack_switch_may_lead_below_sp),
		cmocka_unit_test(a_stack_is_truncated_only_beyond_the_depth_limit),
		cmocka_unit_test(tables_take_over_again_after_frame_pointers),
		cmocka_unit_test(a_leaf_outside_its_frame_keeps_its_caller),
		cmocka_unit_test(a_bad_frame_pointer_invents_nothing),
		cmocka_unit_test(a_frame_pointer_cycle_ends),
		cmocka_unit_test(a_null_frame_pointer_is_an_entry_only_near_the_top),
		cmocka_unit_test(a_bad_rule_invents_nothing),
		cmocka_unit_test(a_32_bit_task_has_words_of_4_bytes_for_rules_and_frame_pointers),
		cmocka_unit_test(a_derived_step_must_return_to_after_a_call),
		cmocka_unit_test(
			a_null_return_address_ends_only_a_described_caller_off_the_main_stack),
		cmocka_unit_test(a_dead_end_does_not_try_the_frame_pointer),
		cmocka_unit_test(a_planted_return_address_ends_a_stack_and_is_no_frame),
		cmocka_unit_test(without_a_source_only_frame_pointers_count),
		cmocka_unit_test(a_replay_waits_for_its_table_and_its_full_rule),
		cmocka_unit_test(full_rules_restore_a_register_that_rows_do_not_carry),
		cmocka_unit_test(a_scratch_register_survives_a_call_that_has_rules),
		cmocka_unit_test(a_walk_goes_on_after_frames_that_only_the_kernel_could_find),
		cmocka_unit_test(the_kernels_frames_stay_when_a_second_walk_ends_before_them),
		cmocka_unit_test(two_walks_that_disagree_are_not_spliced),
		cmocka_unit_test(a_row_that_corrects_its_full_rule_holds_in_a_second_walk),
		cmocka_unit_test(a_frame_keeps_its_kind_and_any_address),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
