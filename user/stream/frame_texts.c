#include "stream/frame_texts.h"

#include <inttypes.h>

#include "base/text_stream.h"

struct location_text {
	string_id text;
	u32 frame; /* that it was made of: an interim name may change */
};

/* Scripts depend on these names and keys: see docs/stream.md. Add to them, but change none. */
static const char *const kind_names[] = {
	[CODE_USER] = "user",
	[CODE_KERNEL] = "kernel",
	[CODE_JIT] = "jit",
};

void frame_texts_init(struct frame_texts *frames, enum frame_choice choice)
{
	*frames = (struct frame_texts){ .choice = choice };
	interner_init(&frames->texts);
}

void frame_texts_deinit(struct frame_texts *frames)
{
	interner_deinit(&frames->texts);
	vec_deinit(&frames->by_location);
	vec_deinit(&frames->chosen.locations);
}

static struct location_text *text_of(struct frame_texts *frames, u32 location)
{
	while (frames->by_location.len <= location)
		vec_push(&frames->by_location, { 0 });
	return &frames->by_location.items[location];
}

/* The object of one frame, followed by those in @inlined. */
static string_id render(struct frame_texts *frames, const struct location *location,
			const struct frame *frame, string_id inlined)
{
	const struct profile *profile = frames->profile;
	const struct module *module = profile_module(profile, location->module);
	string_id script_file = is_script_module(module) ? frame->file : 0;
	string_id shown_module = frame->component ?: script_file;
	char address[sizeof("0x") + 16];
	AUTO_FREE char *text = NULL;
	size_t size;
	struct json_writer json = { .out = must_open_text(&text, &size), .compact = true };

	snprintf(address, sizeof(address), "0x%" PRIx64, location->address);
	json_begin_object(&json, NULL);
	json_string(&json, "name",
		    frame->name ? profile_string(profile, frame->name) : UNKNOWN_NAME);
	json_string(&json, "module", profile_string(profile, shown_module ?: module->path));
	json_string(&json, "kind", kind_names[module->kind]);
	if (is_script_module(module))
		json_string(&json, "language", language_facts(module->language)->name);
	json_string(&json, "address", address);
	json_bool(&json, "inlined", frame->inlined_into != 0);
	json_string(&json, "file", profile_string(profile, frame->file));
	json_uint(&json, "line", frame->line);
	json_end_object(&json);
	fseek(json.out, -1, SEEK_CUR); /* over the newline */
	if (inlined)
		fprintf(json.out, ",%s", interned(&frames->texts, inlined));
	fclose(json.out);
	return intern(&frames->texts, text);
}

static string_id render_location(struct frame_texts *frames, const struct location *location)
{
	u32 index = location->frame;
	string_id text = 0;

	do {
		const struct frame *frame = profile_frame(frames->profile, index);

		text = render(frames, location, frame, text);
		index = frame->inlined_into;
	} while (index);
	return text;
}

static void write_stack(struct frame_texts *frames, struct json_writer *json, u32 stack)
{
	const struct profile *profile = frames->profile;
	u32_vec *path = &frames->chosen.locations;

	choose_frames(profile, stack, frames->choice, &frames->chosen);
	while (path->len) {
		u32 index = path->items[--path->len];
		const struct location *location = profile_location(profile, index);
		struct location_text *text = text_of(frames, index);

		if (!text->text || text->frame != location->frame)
			*text = (struct location_text){ render_location(frames, location),
							location->frame };
		json_verbatim(json, NULL, interned(&frames->texts, text->text));
	}
}

void frame_texts_write(struct frame_texts *frames, struct json_writer *json,
		       const struct sample *sample)
{
	write_stack(frames, json, sample->user_stack);
	if (!frames->chosen.is_only_script)
		write_stack(frames, json, sample->kernel_stack);
}
