/*
 * Even a static glibc loads modules, for accounts and for character sets. Those of another release
 * may crash it, so in the single file it gets none. The linker's --wrap puts these in the way.
 */
#include <iconv.h>
#include <nss.h>
#include <stddef.h>
#include <string.h>

void *refuse_module(const char *name, int mode) __asm__("__wrap___libc_dlopen_mode");
__typeof__(iconv_open) real_iconv_open __asm__("__real_iconv_open");
__typeof__(iconv_open) open_built_in __asm__("__wrap_iconv_open");

void *refuse_module(const char *name __attribute__((unused)), int mode __attribute__((unused)))
{
	return NULL;
}

/* UTF-16 is a module. What is built in lacks only the characters that take two units. */
iconv_t open_built_in(const char *to, const char *from)
{
	if (!strcmp(from, "UTF-16LE"))
		return real_iconv_open(to, "UCS-2LE");
	return real_iconv_open(to, strcmp(from, "UTF-16BE") != 0 ? from : "UCS-2BE");
}

__attribute__((constructor)) static void read_accounts_from_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
