#include "made_profile.h"

#include "base/clock.h"
#include "unit.h"

struct profile *made_profile_create(void)
{
	struct profile *profile = profile_create();
	struct metric metric = {
		.name = profile_intern(profile, "cpu-clock"),
		.unit = profile_intern(profile, "samples"),
		.period_ns = 10 * NS_PER_MS,
	};

	vec_push(&profile->metrics, metric);
	profile->info.duration_ns = 10 * NS_PER_S;
	profile->info.cpus = 4;
	return profile;
}

static u32 add_stack(struct profile *profile, const char *names, const char *path,
		     enum code_kind kind)
{
	u32 module =
		profile_add_module(profile, (struct module){ profile_intern(profile, path), kind });
	u32 stack = 0;

	while (names && *names) {
		size_t length = strcspn(names, "|");
		string_id name = intern_n(&profile->strings, names, length);
		struct location location = { .address = name, .module = module };

		if (strcmp(profile_string(profile, name), "?") != 0)
			location.frame = profile_add_frame(profile, (struct frame){ name, name });
		stack = profile_add_stack(profile, stack, profile_add_location(profile, location));
		names += length + (names[length] == '|');
	}
	return stack;
}

void made_profile_add(struct profile *profile, struct made_sample made)
{
	string_id comm = profile_intern(profile, made.comm);
	struct task task = { comm, comm, profile_intern(profile, "/web"), made.pid, made.tid };
	struct sample sample = {
		.task = profile_add_task(profile, task),
		.user_stack = add_stack(profile, made.user, "/usr/bin/app", CODE_USER),
		.kernel_stack = add_stack(profile, made.kernel, "[kernel]", CODE_KERNEL),
		.ending = (u8)made.ending,
		.value = made.value,
	};

	profile_add_sample(profile, sample);
}

char *render(format_writer *write, const struct profile *profile, struct format_options options)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_succeeds(write(out, profile, &options));
	assert_int_equal(fclose(out), 0);
	return text;
}
