/* What the parts of the writer of pprof files share. */
#pragma once

#include "format/pprof_fields.h"
#include "format/pprof_part.h"
#include "format/text.h"
#include "format/wire.h"
#include "pprof.pb-c.h"

/* Locations that stand for no code. Their indexes follow those of the profile's. */
enum marker {
	MARKER_INCOMPLETE,
	MARKER_TRUNCATED,
	MARKER_LOST,
	MARKERS, /* then one for each name and kind of waker */
};

struct waker_marker {
	string_id name;
	u32 kind;
};

struct mapping_entry {
	u32 module;
	string_id component;
	u64 limit;
};

struct known_location {
	u32 id;	     /* 0 until it is needed */
	u32 program; /* its module, if that is one */
};

struct encoder {
	const struct profile *profile;
	const struct pprof_part *part;
	byte_vec *out;
	struct interner strings;
	u32 *string_of;		      /* for each of the profile's; 0 until it is needed */
	struct known_location *known; /* for each location and marker */
	u32_vec locations;	      /* their indexes, in the order of their ids */
	struct table functions, mappings, waker_markers;
	u32_vec column_of; /* for each metric, its first value */
	VEC(int64_t) values;
	u64 *weight_of; /* for each module, the value of the samples whose program it is */
};

/* It notes which locations they need. */
void pprof_put_samples(struct encoder *encoder);
/* The times and the comments, once the mappings are known. */
void pprof_put_info(struct encoder *encoder);

static inline void put_message(struct encoder *encoder, enum pprof_field field,
			       const ProtobufCMessage *message)
{
	protobuf_c_message_pack(
		message,
		wire_put_room(encoder->out, field, protobuf_c_message_get_packed_size(message)));
}

/* Readers insist on UTF-8. */
static inline u32 add_text(struct encoder *encoder, const char *bytes)
{
	AUTO_FREE char *text = text_valid(bytes);

	return intern(&encoder->strings, text);
}

static inline u32 add_string(struct encoder *encoder, string_id id)
{
	if (id && !encoder->string_of[id])
		encoder->string_of[id] = add_text(encoder, profile_string(encoder->profile, id));
	return encoder->string_of[id];
}
