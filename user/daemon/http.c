#include "daemon/http.h"

#include <microhttpd.h>

#include "base/memory.h"
#include "base/plugin.h"

struct http {
	PLUGIN_POINTER(MHD_start_daemon);
	PLUGIN_POINTER(MHD_stop_daemon);
	PLUGIN_POINTER(MHD_get_connection_info);
	PLUGIN_POINTER(MHD_lookup_connection_value_n);
	PLUGIN_POINTER(MHD_create_response_from_buffer);
	PLUGIN_POINTER(MHD_add_response_header);
	PLUGIN_POINTER(MHD_queue_response);
	PLUGIN_POINTER(MHD_destroy_response);
	struct MHD_Daemon *daemon;
	struct http_handlers handlers;
};

bool http_argument(const struct http_request *request, const char *name, struct cursor *value)
{
	const char *text;
	size_t length;

	if (!request->http->MHD_lookup_connection_value_n(
		    request->connection, MHD_GET_ARGUMENT_KIND, name, strlen(name), &text, &length))
		return false;
	*value = cursor_over(text ?: "", length);
	return true;
}

static enum MHD_Result send_answer(const struct http *http, struct MHD_Connection *connection,
				   struct answer answer)
{
	const char *const headers[][2] = {
		{ "Content-Type", answer.type },
		{ "Connection", "close" },
		{ "Cache-Control", "no-store" },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Allow", "GET" },
		{ "X-Go-Pprof", "1" }, /* makes pprof show the text of a refusal */
	};
	struct MHD_Response *response = http->MHD_create_response_from_buffer(
		answer.size, answer.body, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result;

	if (!response)
		out_of_memory();
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		http->MHD_add_response_header(response, headers[i][0], headers[i][1]);
	result = http->MHD_queue_response(connection, answer.status, response);
	http->MHD_destroy_response(response);
	return result;
}

/* Answers as soon as the headers are in, so no body is ever read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *body, size_t *body_size, void **state)
{
	const struct http *http = context;
	struct http_request request = { method, path, NULL, http, connection };
	void *client = http->MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			       ->socket_context;

	(void)version, (void)body, (void)body_size, (void)state;
	http->MHD_lookup_connection_value_n(connection, MHD_HEADER_KIND, "Host", strlen("Host"),
					    &request.host, NULL);
	return send_answer(http, connection, http->handlers.on_request(client, &request));
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
			  enum MHD_ConnectionNotificationCode event)
{
	const struct http *http = context;
	int socket = http->MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			     ->connect_fd;

	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		*client = http->handlers.on_connect(http->handlers.context, socket);
	else
		http->handlers.on_close(http->handlers.context, *client);
}

static struct error *set_up(struct http *http, const union listen_address *address,
			    u32 max_connections)
{
	const struct plugin_function functions[] = {
		PLUGIN_FUNCTION(http, MHD_start_daemon),
		PLUGIN_FUNCTION(http, MHD_stop_daemon),
		PLUGIN_FUNCTION(http, MHD_get_connection_info),
		PLUGIN_FUNCTION(http, MHD_lookup_connection_value_n),
		PLUGIN_FUNCTION(http, MHD_create_response_from_buffer),
		PLUGIN_FUNCTION(http, MHD_add_response_header),
		PLUGIN_FUNCTION(http, MHD_queue_response),
		PLUGIN_FUNCTION(http, MHD_destroy_response),
	};
	int listener;

	TRY(plugin_load("--listen", "libmicrohttpd.so.12", "libmicrohttpd12", functions,
			ARRAY_SIZE(functions)));
	TRY(listener_open(address, &listener));
	/* It owns the socket from here. */
	http->daemon = http->MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, max_connections, MHD_OPTION_NOTIFY_CONNECTION,
		on_connection, http, MHD_OPTION_END);
	return http->daemon ? NULL : error_errno("cannot start the HTTP server");
}

struct error *http_start(struct http **result, const union listen_address *address,
			 u32 max_connections, struct http_handlers handlers)
{
	struct http *http = must_calloc(1, sizeof(*http));
	struct error *error;

	http->handlers = handlers;
	error = set_up(http, address, max_connections);
	if (error)
		free(http);
	else
		*result = http;
	return error;
}

void http_stop(struct http *http)
{
	http->MHD_stop_daemon(http->daemon);
	free(http);
}
