/* The instances of runtimes that samples have reached, as struct binaries has the files. */
#pragma once

#include "runtime/runtime.h"

struct listed_instance {
	u64 image;
	struct instance *instance;
};

struct instances {
	struct table by_image; /* of struct listed_instance */
	struct code_pool *pool;
};

void instances_init(struct instances *instances, struct code_pool *pool);
void instances_deinit(struct instances *instances);

/*
 * Takes @instance, and returns the one of that image. If there is no room to pin a new one, it goes
 * without its descriptors.
 */
struct instance *instances_adopt(struct instances *instances, struct instance *instance);
void instances_retire(struct instances *instances, struct instance *instance);

/* For one that is not to be adopted. */
void instance_discard(struct instance *instance);
