/*
 * A runtime is whatever makes code as a process runs, which therefore no file can name. Each has a
 * file or a folder here, behind this interface, and a line in runtimes.c.
 */
#pragma once

#include "process/layout.h"
#include "process/pinning.h"
#include "runtime/questions.h"
#include "script/description.h"

/* A runtime at work in one image. A runtime's own struct starts with it. */
struct instance {
	struct code code;
	const struct runtime *runtime;
	u64 image; /* see struct task_identity */
	u32 pid;
	int highest_fd;				/* that it holds, or -1 */
	bool has_times;				/* its names depend on when a sample was taken */
	size_t memory;				/* as name() has left it */
	struct runtime_description description; /* if it is a JVM */
};

enum lack {
	LACKS_NAMES,
	LACKS_CALLERS,
};

struct runtime {
	/*
	 * On the main thread, so it must not wait. A new instance from malloc(), with its own part
	 * set; or NULL if the process is not this runtime's.
	 */
	struct instance *(*recognise)(const struct layout *layout, const char *comm);
	/*
	 * On the inspector's thread, at once: gets hold of what naming will need, since the process
	 * may soon be gone. False if it does not answer.
	 */
	bool (*describe)(struct instance *instance, const struct code_owner *owner,
			 struct stalls *stalls);
	/* On the main thread: takes what a later description of the same image has found anew. */
	void (*merge)(struct instance *instance, struct instance *newer);
	/*
	 * On the namer's thread: adds a function for each address, and keeps within @room bytes.
	 * With no addresses, it only takes in what is new.
	 */
	void (*name)(struct instance *instance, dated_addresses *asked, struct names *names,
		     size_t room);
	/*
	 * What the user should do about frames that lack something. The caller frees it. NULL if
	 * its language is among those that are @read.
	 */
	char *(*advise)(const struct instance *instance, enum lack lack, language_set read);
	/* Lets go of all but the instance itself, on which the last three may still be called. */
	void (*close)(struct instance *instance);
};

/* NULL if @code is a binary, or NULL itself. */
static inline struct instance *instance_of(struct code *code)
{
	return code && code->is_generated ? container_of(code, struct instance, code) : NULL;
}

/* Zeroes unless, and until, @code is known to run scripts. */
static inline const struct runtime_description *description_of(struct code *code)
{
	return code->is_generated ? &instance_of(code)->description : &binary_of(code)->runtime;
}
