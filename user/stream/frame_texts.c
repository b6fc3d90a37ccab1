#include "stream/frame_texts.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text_stream.h"

/* A JIT may name its code late, and put other code in its place. */
#define JIT_NAME_LIFE_NS NS_PER_S

struct location_text {
	string_id text;
	bool is_final; /* it has the tally's names */
	bool is_asked;
	u64 expires_ns;
};

struct jit_naming {
	struct naming naming;
	struct frame_texts *frames;
	u32_vec locations;
};

/* Scripts depend on these names and keys: see docs/events.md. Add to them, but change none. */
static const char *const kind_names[] = {
	[CODE_USER] = "user",
	[CODE_KERNEL] = "kernel",
	[CODE_JIT] = "jit",
};

void frame_texts_init(struct frame_texts *frames, const struct profile *profile)
{
	*frames = (struct frame_texts){ .profile = profile };
	interner_init(&frames->texts);
}

void frame_texts_deinit(struct frame_texts *frames)
{
	interner_deinit(&frames->texts);
	vec_deinit(&frames->by_location);
	vec_deinit(&frames->path);
}

static struct location_text *text_of(struct frame_texts *frames, u32 location)
{
	while (frames->by_location.len <= location)
		vec_push(&frames->by_location, { 0 });
	return &frames->by_location.items[location];
}

/* The object of one frame, followed by those in @inlined. */
static string_id render(struct frame_texts *frames, const struct location *location,
			const struct named_frame *frame, string_id inlined)
{
	const struct module *module = profile_module(frames->profile, location->module);
	const char *path = profile_string(frames->profile, module->path);
	char address[sizeof("0x") + 16];
	AUTO_FREE char *text = NULL;
	size_t size;
	struct json_writer json = { .out = must_open_text(&text, &size), .compact = true };

	snprintf(address, sizeof(address), "0x%" PRIx64, location->address);
	json_begin_object(&json, NULL);
	json_string(&json, "name", frame->name && *frame->name ? frame->name : UNKNOWN_NAME);
	json_string(&json, "module", *frame->component ? frame->component : path);
	json_string(&json, "kind", kind_names[module->kind]);
	json_string(&json, "address", address);
	json_bool(&json, "inlined", frame->inlined);
	json_string(&json, "file", frame->file);
	json_uint(&json, "line", frame->line);
	json_end_object(&json);
	fseek(json.out, -1, SEEK_CUR); /* over the newline */
	if (inlined)
		fprintf(json.out, ",%s", interned(&frames->texts, inlined));
	fclose(json.out);
	return intern(&frames->texts, text);
}

static string_id render_final(struct frame_texts *frames, const struct location *location)
{
	const struct profile *profile = frames->profile;
	u32 index = location->frame;
	string_id text = 0;

	do {
		const struct frame *frame = profile_frame(profile, index);
		struct named_frame named = {
			.name = profile_string(profile, frame->name),
			.file = profile_string(profile, frame->file),
			.component = profile_string(profile, frame->component),
			.line = frame->line,
			.inlined = frame->inlined_into != 0,
		};

		text = render(frames, location, &named, text);
		index = frame->inlined_into;
	} while (index);
	return text;
}

/* A perf map has one frame for each address. */
static void take_jit_names(struct naming *naming)
{
	AUTO_FREE struct jit_naming *job = container_of(naming, struct jit_naming, naming);
	struct frame_texts *frames = job->frames;

	for (size_t i = 0; i < job->locations.len; i++) {
		struct named_frame named = { naming->names.frames.items[i].name, "", "", "" };
		u32 location = job->locations.items[i];
		struct location_text *text = text_of(frames, location);

		if (!text->is_final)
			text->text = render(frames, profile_location(frames->profile, location),
					    &named, 0);
		text->is_asked = false;
		text->expires_ns = monotonic_ns() + JIT_NAME_LIFE_NS;
	}
	naming->binary->busy--;
	names_deinit(&naming->names);
	vec_deinit(&naming->addresses);
	vec_deinit(&job->locations);
}

/* The answer comes while the profile lasts: the tally's own job for these locations is later. */
static void ask_jit(struct frame_texts *frames, const struct tally_module *module,
		    struct symbolizer *symbolizer)
{
	struct jit_naming job = { { .binary = module->binary, .done = take_jit_names }, frames };
	u64 now = monotonic_ns();

	vec_for_each(location, &module->unnamed) {
		struct location_text *text = text_of(frames, *location);

		if (text->is_asked || now < text->expires_ns)
			continue;
		text->is_asked = true;
		vec_push(&job.locations, *location);
		vec_push(&job.naming.addresses,
			 profile_location(frames->profile, *location)->address);
	}
	if (!job.locations.len)
		return;
	module->binary->busy++;
	symbolizer_submit(symbolizer,
			  &((struct jit_naming *)must_memdup(&job, sizeof(job)))->naming);
}

bool frame_texts_ready(struct frame_texts *frames, const struct tally *tally,
		       struct symbolizer *symbolizer, u32 stack)
{
	const struct profile *profile = frames->profile;

	for (; stack; stack = profile_stack(profile, stack)->callers) {
		u32 index = profile_stack(profile, stack)->location;
		const struct location *location = profile_location(profile, index);
		const struct tally_module *module = &tally->modules.items[location->module];

		if (location->frame || (!module->unnamed.len && !module->namings))
			continue;
		if (profile_module(profile, location->module)->kind != CODE_JIT)
			return false;
		if (monotonic_ns() < text_of(frames, index)->expires_ns)
			continue;
		if (!text_of(frames, index)->is_asked)
			ask_jit(frames, module, symbolizer);
		return false;
	}
	return true;
}

void frame_texts_write(struct frame_texts *frames, struct json_writer *json, u32 stack)
{
	const struct profile *profile = frames->profile;

	for (; stack; stack = profile_stack(profile, stack)->callers)
		vec_push(&frames->path, profile_stack(profile, stack)->location);
	while (frames->path.len) {
		u32 index = frames->path.items[--frames->path.len];
		const struct location *location = profile_location(profile, index);
		struct location_text *text = text_of(frames, index);

		if (!text->is_final && (location->frame || !text->text)) {
			text->text = render_final(frames, location);
			text->is_final = location->frame != 0;
		}
		json_verbatim(json, NULL, interned(&frames->texts, text->text));
	}
}
