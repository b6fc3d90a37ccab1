#include "worker/call_site.h"

#include "calls.h"
#include "decode/exits.h"
#include "tables/call_site.h"

/*
 * A switch is a computed jump too. An interpreter differs in that it notes where its frame is, to
 * find that again; and a plain stub in that it has nothing to choose.
 */
static bool dispatches(const struct exit *exit)
{
	const struct frame *frame = &exit->frame;

	return exit->flow == FLOW_JUMP && frame->registers[REGISTER_SP].kind == VALUE_STACK &&
	       frame->saves[SAVED_RETURN].address.kind == VALUE_STACK && !frame_is_empty(frame) &&
	       (exit->has_given_away || !exit->has_chosen);
}

static void describe_callee(struct call_site *site, struct code_window code, u64 address)
{
	struct exit exit = { address };
	const struct save *saves = exit.frame.saves;

	frame_init(&exit.frame);
	if (!find_exit(code, dispatches, &exit))
		return;
	site->frame_size = -exit.frame.registers[REGISTER_SP].number;
	site->return_depth = -saves[SAVED_RETURN].address.number;
	if (saves[SAVED_FP].address.kind == VALUE_STACK)
		site->fp_depth = -saves[SAVED_FP].address.number;
}

void build_call_site(struct elf_set *set, u64 offset, byte_vec *flat)
{
	size_t size = 0;
	const char *image = elf_rawfile(set->files[FILE_MAIN], &size);
	/* Within a segment, offsets serve as well as addresses. */
	struct code_window file = { 0, cursor_over(image, size) };
	struct cursor before = cursor_from(file.bytes, offset - sizeof(u64));
	u64 code = cursor_u64(&before);
	struct call_site site = { ends_in_direct_call(code) || ends_in_indirect_call(code),
				  ends_in_direct_call(code) &&
					  offset + distance_of_call(code) < size };

	if (site.is_direct)
		describe_callee(&site, file, offset + distance_of_call(code));
	flat_put(flat, &site, sizeof(site));
}
