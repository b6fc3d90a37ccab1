#include "runtime/instances.h"

void instances_init(struct instances *instances, struct code_pool *pool)
{
	*instances = (struct instances){ TABLE_OF(struct listed_instance, instance), pool };
}

void instances_deinit(struct instances *instances)
{
	for (u32 i = instances->by_image.len; i-- > 0;) {
		const struct listed_instance *listed = table_at(&instances->by_image, i);

		instances_retire(instances, listed->instance);
	}
	table_deinit(&instances->by_image);
}

static void close_instance(struct instance *instance)
{
	instance->runtime->close(instance);
	instance->highest_fd = -1;
	instance->memory = 0;
}

void instance_discard(struct instance *instance)
{
	close_instance(instance);
	free(instance);
}

struct instance *instances_adopt(struct instances *instances, struct instance *instance)
{
	struct listed_instance *listed = table_insert(&instances->by_image, &instance->image, NULL);

	if (listed->instance) {
		if (listed->instance->code.is_pinned)
			instance->runtime->merge(listed->instance, instance);
		instance_discard(instance);
		return listed->instance;
	}
	if (instance->highest_fd >= 0 && !code_pool_has_room(instances->pool, instance->highest_fd))
		close_instance(instance);
	code_list(&instance->code, instances->pool, instance->highest_fd >= 0);
	return listed->instance = instance;
}

void instances_retire(struct instances *instances, struct instance *instance)
{
	table_remove(&instances->by_image, &instance->image);
	close_instance(instance);
	code_retire(&instance->code, instances->pool);
}
