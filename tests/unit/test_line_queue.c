/* Events arrive a little out of order. The model is a list that is searched for its earliest. */
#include "unit.h"

#include "stream/line_queue.h"

#define MOST_WAITING 50

struct model {
	struct record waiting[MOST_WAITING]; /* in the order of arrival */
	u32 len;
};

static void pop_earliest(struct line_queue *queue, struct model *model)
{
	struct record *earliest = model->waiting;

	for (u32 i = 1; i < model->len; i++)
		if (model->waiting[i].time_ns < earliest->time_ns)
			earliest = &model->waiting[i];
	assert_int_equal(queue->first->time_ns, earliest->time_ns);
	assert_int_equal(queue->first->tid, earliest->tid);
	line_queue_pop(queue);
	model->len--;
	memmove(earliest, earliest + 1,
		(model->waiting + model->len - earliest) * sizeof(*earliest));
}

TEST(events_leave_by_time_and_those_of_one_time_as_they_came)
{
	struct model model = { 0 };
	struct line_queue queue;
	u64 seed = 1;

	line_queue_init(&queue);
	for (u32 step = 0; step < 20000; step++) {
		struct record record = { .time_ns = step / 4 + random_below(&seed, 8),
					 .tid = step };

		if (model.len == MOST_WAITING || (model.len && random_below(&seed, 2))) {
			pop_earliest(&queue, &model);
		} else {
			line_queue_add(&queue, LINE_SAMPLE, &record);
			model.waiting[model.len++] = record;
		}
		assert_int_equal(queue.len, model.len);
	}
	assert_in_range(queue.touched, 1, MOST_WAITING);
	line_queue_deinit(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_leave_by_time_and_those_of_one_time_as_they_came),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
