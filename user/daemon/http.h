/* libmicrohttpd, with a thread for each connection and one request on each. */
#pragma once

#include "base/cursor.h"
#include "daemon/listener.h"

enum http_status {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_METHOD_NOT_ALLOWED = 405,
	HTTP_TOO_MANY_REQUESTS = 429,
	HTTP_SERVICE_UNAVAILABLE = 503,
};

struct http_request {
	const char *method, *path;
	const char *host; /* NULL if it names none */
	/* Private: */
	const struct http *http;
	struct MHD_Connection *connection;
};

struct answer {
	enum http_status status;
	const char *type;
	char *body; /* from malloc() */
	size_t size;
};

/* on_connect() precedes a connection's thread, and on_close() the closing of its socket. */
struct http_handlers {
	void *context;
	void *(*on_connect)(void *context, int socket); /* returns the client of the other two */
	struct answer (*on_request)(void *client, const struct http_request *request);
	void (*on_close)(void *context, void *client);
};

struct error *http_start(struct http **result, const union listen_address *address,
			 u32 max_connections, struct http_handlers handlers);
/* Waits for the threads. */
void http_stop(struct http *http);

/* False if the query has no argument of that name. */
bool http_argument(const struct http_request *request, const char *name, struct cursor *value);
