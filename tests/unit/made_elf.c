#include "made_elf.h"

#include <sys/mman.h>

static Elf64_Shdr put_section(byte_vec *file, const struct made_section *section, u32 name)
{
	Elf64_Shdr header = { name, SHT_PROGBITS, SHF_ALLOC, file->len, file->len, section->size };

	if (!strcmp(section->name, ".text"))
		header.sh_flags |= SHF_EXECINSTR;
	vec_append(file, section->bytes, section->size);
	while (file->len % 8)
		vec_push(file, 0);
	return header;
}

static void put_headers(byte_vec *file, size_t section_count)
{
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_shoff = file->len - section_count * sizeof(Elf64_Shdr),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = section_count,
		.e_shstrndx = section_count - 1,
	};
	Elf64_Phdr segment = { PT_LOAD, PF_R | PF_X, .p_filesz = file->len, .p_memsz = file->len };

	memcpy(mempcpy(file->items, &header, sizeof(header)), &segment, sizeof(segment));
}

void made_elf_put(byte_vec *file, const struct made_section *sections, size_t count)
{
	AUTO_FREE Elf64_Shdr *headers = must_calloc(count + 2, sizeof(*headers));
	AUTO_BYTES byte_vec names = { 0 };

	file->len = 0;
	memset(vec_extend(file, MADE_ELF_START), 0, MADE_ELF_START);
	vec_push(&names, '\0');
	for (size_t i = 0; i < count; i++) {
		headers[i + 1] = put_section(file, &sections[i], names.len);
		vec_append(&names, sections[i].name, strlen(sections[i].name) + 1);
	}
	headers[count + 1] =
		put_section(file, &(struct made_section){ "", names.items, names.len }, 0);
	headers[count + 1].sh_type = SHT_STRTAB;
	vec_append(file, headers, (count + 2) * sizeof(*headers));
	put_headers(file, count + 2);
}

int file_in_memory(const void *bytes, size_t size)
{
	int fd = memfd_create("made", MFD_CLOEXEC);

	if (fd < 0 || !write_all(fd, bytes, size))
		abort();
	return fd;
}
