/* Events arrive a little out of order, and the model is a list that is searched for its earliest.
 */
#include "unit.h"

#include "record/event_queue.h"

#define MOST_WAITING 50

struct model {
	struct event waiting[MOST_WAITING]; /* in the order of arrival */
	u32 len;
};

static void pop_earliest(struct event_queue *queue, struct model *model)
{
	struct event *earliest = model->waiting;

	for (u32 i = 1; i < model->len; i++)
		if (model->waiting[i].time_ns < earliest->time_ns)
			earliest = &model->waiting[i];
	assert_int_equal(queue->first->time_ns, earliest->time_ns);
	assert_int_equal(queue->first->tid, earliest->tid);
	event_queue_pop(queue);
	model->len--;
	memmove(earliest, earliest + 1,
		(model->waiting + model->len - earliest) * sizeof(*earliest));
}

TEST(events_leave_by_time_and_those_of_one_time_as_they_came)
{
	struct model model = { 0 };
	struct event_queue queue;
	u64 seed = 1;

	event_queue_init(&queue);
	for (u32 step = 0; step < 20000; step++) {
		struct event event = { .time_ns = step / 4 + random_below(&seed, 8), .tid = step };

		if (model.len == MOST_WAITING || (model.len && random_below(&seed, 2))) {
			pop_earliest(&queue, &model);
		} else {
			event_queue_add(&queue, LINE_SAMPLE, &event);
			model.waiting[model.len++] = event;
		}
		assert_int_equal(queue.len, model.len);
	}
	assert_in_range(queue.touched, 1, MOST_WAITING);
	event_queue_deinit(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_leave_by_time_and_those_of_one_time_as_they_came),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
