#include "binary/loader.h"

struct error *loader_parse(struct loader *loader, struct binary *binary, struct request *request,
			   byte_vec *flat)
{
	if (!atomic_exchange(&binary->parsed, true))
		loader->totals->files_parsed++;
	request->binary = binary->serial;
	return worker_ask(&loader->worker, request, flat);
}

struct error *loader_get(struct loader *loader, struct binary *binary, enum request_type type,
			 const u64 *argument, byte_vec *flat)
{
	AUTO_CLOSE int fd = reopen_for_reading(binary->fd);
	struct request request = { type, 0, { fd, -1, -1 }, argument, argument ? 1 : 0 };

	if (fd < 0)
		return error_errno("it cannot be opened");
	return loader_parse(loader, binary, &request, flat);
}
