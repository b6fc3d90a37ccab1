#include "worker/compression.h"

#include <zstd.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/prefix.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* The best that zstd can do is a block of 128 KiB in 4 bytes. */
#define BEST_RATIO (32 * KIB)
#define DAMAGED	   "does not decompress"

/* A section counts as dirty if its buffer is ours. Nothing in a file can set that flag. */
static bool is_ours(Elf_Scn *scn)
{
	return elf_flagscn(scn, ELF_C_SET, 0) & ELF_F_DIRTY;
}

static void replace_contents(Elf_Scn *scn, GElf_Shdr header, void *contents, size_t size)
{
	Elf_Data *data = elf_getdata(scn, NULL);

	data->d_buf = contents;
	data->d_size = header.sh_size = size;
	data->d_type = ELF_T_BYTE;
	header.sh_flags &= ~SHF_COMPRESSED;
	gelf_update_shdr(scn, &header);
	elf_flagscn(scn, ELF_C_SET, ELF_F_DIRTY);
}

void free_inflated_sections(Elf *elf)
{
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));)
		if (is_ours(scn))
			free(elf_getdata(scn, NULL)->d_buf);
}

static bool inflate_zstd(Elf *elf, Elf_Scn *scn, GElf_Shdr header, u64 size)
{
	const Elf_Data *data = elf_getdata(scn, NULL);
	struct cursor packed = cursor_from(cursor_over(data->d_buf, data->d_size),
					   gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT));
	void *plain;

	if (size / BEST_RATIO > cursor_left(&packed))
		return false;
	plain = must_reallocarray(NULL, size ?: 1, 1);
	if (ZSTD_decompress(plain, size, packed.at, cursor_left(&packed)) != size) {
		free(plain);
		return false;
	}
	replace_contents(scn, header, plain, size);
	return true;
}

/* The name stays when the contents have been inflated. */
static const char *inflate_old_format(Elf_Scn *scn, const Elf_Data *data)
{
	if (!text_starts_with(cursor_over(data->d_buf, data->d_size), "ZLIB"))
		return NULL;
	return elf_compress_gnu(scn, 0, 0) < 0 ? DAMAGED : NULL;
}

const char *inflate_section(Elf *elf, Elf_Scn *scn, const char *name)
{
	const Elf_Data *data = elf_getdata(scn, NULL);
	GElf_Chdr compression;
	GElf_Shdr header;

	if (!data || !gelf_getshdr(scn, &header))
		return "is truncated";
	if (starts_with(name, ".zdebug_"))
		return inflate_old_format(scn, data);
	if (!(header.sh_flags & SHF_COMPRESSED))
		return NULL;
	if (!gelf_getchdr(scn, &compression))
		return DAMAGED;
	switch (compression.ch_type) {
	case ELFCOMPRESS_ZLIB:
		return elf_compress(scn, 0, 0) < 0 ? DAMAGED : NULL;
	case ELFCOMPRESS_ZSTD:
		return inflate_zstd(elf, scn, header, compression.ch_size) ? NULL : DAMAGED;
	default:
		return "is compressed with neither zlib nor zstd";
	}
}
