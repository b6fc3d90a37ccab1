#include "daemon/server.h"

#include <microhttpd.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/plugin.h"
#include "base/text_stream.h"
#include "format/pprof.h"

#define QUOTED(text)   #text
#define TEXT_OF(macro) QUOTED(macro)

#define DEFAULT_SECONDS 30 /* as in Go's net/http/pprof */
#define MAX_SECONDS	600
#define MAX_PROFILES	4
#define MAX_CLIENTS	32

/* For a whole stage. The library's own time-out would start over with each byte. */
#define REQUEST_NS	  (5 * NS_PER_S)
#define ANSWER_NS	  (30 * NS_PER_S)
#define CLOSING_ANSWER_NS (2 * NS_PER_S)
/* Gathering visits every thread, so a flood of scrapes shares the figures. */
#define FIGURES_LIFE_NS (250 * NS_PER_MS)

enum client_stage {
	CLIENT_READING,
	CLIENT_WANTS_FIGURES,
	CLIENT_WANTS_PROFILE,
	CLIENT_RECORDING,
	CLIENT_ENCODING,
	CLIENT_TOO_LATE,
	CLIENT_WRITING,
	CLIENT_CUT_OFF,
};

struct client {
	struct server *server;
	int socket;
	int served_fd; /* an eventfd, written when its thread may go on */
	enum client_stage stage;
	u64 since_ns; /* of reading or writing */
	u32 seconds;  /* of its profile; if not 0, it counts against MAX_PROFILES */
	bool has_left;
	struct profile *profile;
};

struct server {
	PLUGIN_POINTER(MHD_start_daemon);
	PLUGIN_POINTER(MHD_stop_daemon);
	PLUGIN_POINTER(MHD_get_connection_info);
	PLUGIN_POINTER(MHD_lookup_connection_value_n);
	PLUGIN_POINTER(MHD_create_response_from_buffer);
	PLUGIN_POINTER(MHD_add_response_header);
	PLUGIN_POINTER(MHD_queue_response);
	PLUGIN_POINTER(MHD_destroy_response);
	struct MHD_Daemon *http;
	struct server_source source;
	bool is_loopback;

	pthread_mutex_t lock;	      /* for what follows, and the clients; never held for long */
	VEC(struct client *) clients; /* oldest first */
	struct daemon_figures figures;
	u64 figures_expire_ns;
	bool closing;
};

struct answer {
	unsigned int status;
	const char *type;
	char *body; /* from malloc() */
	size_t size;
};

/* Clients. All of this needs the lock. */

/* Its thread then finds the connection closed. */
static void cut_off(struct client *client)
{
	shutdown(client->socket, SHUT_RDWR);
	client->stage = CLIENT_CUT_OFF;
}

static void cut_off_overdue(struct server *server)
{
	u64 request_ns = server->closing ? 0 : REQUEST_NS;
	u64 answer_ns = server->closing ? CLOSING_ANSWER_NS : ANSWER_NS;
	u64 now = monotonic_ns();

	vec_for_each(at, &server->clients) {
		struct client *client = *at;

		if ((client->stage == CLIENT_READING && now - client->since_ns >= request_ns) ||
		    (client->stage == CLIENT_WRITING && now - client->since_ns >= answer_ns))
			cut_off(client);
	}
}

static u32 count_connected(const struct server *server)
{
	u32 count = 0;

	vec_for_each(client, &server->clients)
		count += (*client)->stage != CLIENT_CUT_OFF;
	return count;
}

/* The oldest that has yet to ask makes room, so that silent clients keep nobody out. */
static struct client *admit(struct server *server, int socket)
{
	struct client fresh = { server, socket, eventfd(0, EFD_CLOEXEC), CLIENT_READING,
				monotonic_ns() };
	struct client *client = must_memdup(&fresh, sizeof(fresh));

	vec_push(&server->clients, client);
	if (client->served_fd < 0 || server->closing)
		cut_off(client);
	vec_for_each(other, &server->clients)
		if ((*other)->stage == CLIENT_READING && count_connected(server) > MAX_CLIENTS)
			cut_off(*other);
	return client;
}

static void forget(struct server *server, struct client *client)
{
	size_t kept = 0;

	vec_for_each(other, &server->clients)
		if (*other != client)
			server->clients.items[kept++] = *other;
	server->clients.len = kept;
	close_fd(&client->served_fd);
	free(client);
}

static void wake(struct client *client, enum client_stage stage)
{
	client->stage = stage;
	eventfd_write(client->served_fd, 1);
}

/* The threads of the connections. */

/* A client that has left still waits, since its window points to it; but that ends early. */
static bool ask_recorder(struct client *client, enum client_stage wish)
{
	struct pollfd waits[] = { { client->served_fd, POLLIN }, { client->socket, POLLRDHUP } };
	struct server *server = client->server;
	bool is_served;

	pthread_mutex_lock(&server->lock);
	if (client->stage == CLIENT_READING && !server->closing)
		client->stage = wish;
	while (client->stage == wish || client->stage == CLIENT_RECORDING) {
		pthread_mutex_unlock(&server->lock);
		eventfd_write(server->source.wake_fd, 1);
		poll(waits, client->has_left ? 1 : ARRAY_SIZE(waits), -1);
		pthread_mutex_lock(&server->lock);
		client->has_left = waits[1].revents;
	}
	is_served = client->stage == CLIENT_ENCODING;
	pthread_mutex_unlock(&server->lock);
	return is_served;
}

static struct answer refusal(unsigned int status, const char *reason)
{
	char *body = must_asprintf("%s\n", reason);

	return (struct answer){ status, "text/plain; charset=utf-8", body, strlen(body) };
}

static struct answer too_late(void)
{
	return refusal(MHD_HTTP_SERVICE_UNAVAILABLE, "the daemon is stopping");
}

static struct answer answer_metrics(struct client *client)
{
	struct answer answer = { MHD_HTTP_OK, PROMETHEUS_CONTENT_TYPE };
	struct server *server = client->server;
	struct daemon_figures figures;
	FILE *out;

	if (!ask_recorder(client, CLIENT_WANTS_FIGURES))
		return too_late();
	pthread_mutex_lock(&server->lock);
	figures = server->figures;
	pthread_mutex_unlock(&server->lock);

	out = must_open_text(&answer.body, &answer.size);
	prometheus_write(&figures, out);
	fclose(out);
	return answer;
}

/* 0 if it is not valid. */
static u32 seconds_wanted(const struct server *server, struct MHD_Connection *connection)
{
	struct cursor digits;
	const char *text;
	size_t length;
	u64 seconds;

	if (!server->MHD_lookup_connection_value_n(connection, MHD_GET_ARGUMENT_KIND, "seconds",
						   strlen("seconds"), &text, &length))
		return DEFAULT_SECONDS;
	digits = cursor_over(text ?: "", length);
	seconds = cursor_number(&digits, 10);
	return digits.failed || cursor_left(&digits) || seconds > MAX_SECONDS ? 0 : (u32)seconds;
}

/* The place is held until the answer has gone, so it bounds the memory of slow readers too. */
static bool take_place(struct client *client, u32 seconds)
{
	struct server *server = client->server;
	u32 taken = 0;

	pthread_mutex_lock(&server->lock);
	vec_for_each(other, &server->clients)
		taken += (*other)->seconds != 0;
	if (taken < MAX_PROFILES)
		client->seconds = seconds;
	pthread_mutex_unlock(&server->lock);
	return taken < MAX_PROFILES;
}

static struct answer answer_profile(struct client *client, u32 seconds)
{
	byte_vec bytes = { 0 };

	if (!seconds)
		return refusal(MHD_HTTP_BAD_REQUEST,
			       "seconds is not valid; give a whole number from 1 to " TEXT_OF(
				       MAX_SECONDS));
	if (!take_place(client, seconds))
		return refusal(MHD_HTTP_TOO_MANY_REQUESTS,
			       TEXT_OF(MAX_PROFILES) " profiles are under way; try again later");
	if (!ask_recorder(client, CLIENT_WANTS_PROFILE))
		return too_late();
	pprof_pack(client->profile, &bytes);
	profile_destroy(client->profile);
	return (struct answer){ MHD_HTTP_OK, "application/octet-stream", (char *)bytes.items,
				bytes.len };
}

/* A web page can point its own DNS name at loopback, but the browser then sends that name. */
static bool is_rebound(const struct server *server, struct MHD_Connection *connection)
{
	const char *host = NULL;

	server->MHD_lookup_connection_value_n(connection, MHD_HEADER_KIND, "Host", strlen("Host"),
					      &host, NULL);
	return server->is_loopback && host && !host_is_literal(host);
}

static struct answer route(struct client *client, struct MHD_Connection *connection,
			   const char *method, const char *path)
{
	bool is_metrics = !strcmp(path, "/metrics");

	if (is_rebound(client->server, connection))
		return refusal(MHD_HTTP_FORBIDDEN,
			       "this port is for loopback; ask for localhost or an IP address");
	if (!is_metrics && strcmp(path, "/debug/pprof/profile") != 0)
		return refusal(MHD_HTTP_NOT_FOUND,
			       "no such page; try /metrics or /debug/pprof/profile?seconds=N");
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0)
		return refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "no such method; use GET");
	if (is_metrics)
		return answer_metrics(client);
	return answer_profile(client, seconds_wanted(client->server, connection));
}

static enum MHD_Result send_answer(const struct server *server, struct MHD_Connection *connection,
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
	struct MHD_Response *response = server->MHD_create_response_from_buffer(
		answer.size, answer.body, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result;

	if (!response)
		out_of_memory();
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		server->MHD_add_response_header(response, headers[i][0], headers[i][1]);
	result = server->MHD_queue_response(connection, answer.status, response);
	server->MHD_destroy_response(response);
	return result;
}

/* Answers as soon as the headers are in, so no body is ever read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *body, size_t *body_size, void **state)
{
	struct server *server = context;
	struct client *client =
		server->MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;
	struct answer answer = route(client, connection, method, path);

	(void)version, (void)body, (void)body_size, (void)state;
	pthread_mutex_lock(&server->lock);
	client->stage = CLIENT_WRITING;
	client->since_ns = monotonic_ns();
	pthread_mutex_unlock(&server->lock);
	return send_answer(server, connection, answer);
}

/* Before the connection's thread starts, and after it has ended. The socket is open both times. */
static void on_connection(void *context, struct MHD_Connection *connection, void **client,
			  enum MHD_ConnectionNotificationCode event)
{
	struct server *server = context;
	int socket = server->MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			     ->connect_fd;

	pthread_mutex_lock(&server->lock);
	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		*client = admit(server, socket);
	else
		forget(server, *client);
	pthread_mutex_unlock(&server->lock);
}

/* The recorder's thread. */

static void take_profile(void *context, struct profile *profile)
{
	struct client *client = context;
	struct server *server = client->server;

	pthread_mutex_lock(&server->lock);
	client->profile = profile;
	wake(client, CLIENT_ENCODING);
	pthread_mutex_unlock(&server->lock);
}

static void serve(struct server *server, struct client *client)
{
	const struct server_source *source = &server->source;

	if (client->stage == CLIENT_WANTS_FIGURES) {
		if (monotonic_ns() >= server->figures_expire_ns) {
			source->gather(source->context, &server->figures);
			server->figures_expire_ns = monotonic_ns() + FIGURES_LIFE_NS;
		}
		wake(client, CLIENT_ENCODING);
	} else if (client->stage == CLIENT_WANTS_PROFILE) {
		client->stage = CLIENT_RECORDING;
		windows_open(source->windows,
			     (struct window_request){ client->seconds * NS_PER_S, false,
						      take_profile, client });
	}
	if (client->stage == CLIENT_RECORDING && client->has_left)
		windows_end_early(source->windows, client);
}

void server_work(struct server *server)
{
	pthread_mutex_lock(&server->lock);
	vec_for_each(client, &server->clients)
		serve(server, *client);
	cut_off_overdue(server);
	pthread_mutex_unlock(&server->lock);
}

static struct error *start(struct server *server, const union listen_address *address)
{
	const struct plugin_function functions[] = {
		PLUGIN_FUNCTION(server, MHD_start_daemon),
		PLUGIN_FUNCTION(server, MHD_stop_daemon),
		PLUGIN_FUNCTION(server, MHD_get_connection_info),
		PLUGIN_FUNCTION(server, MHD_lookup_connection_value_n),
		PLUGIN_FUNCTION(server, MHD_create_response_from_buffer),
		PLUGIN_FUNCTION(server, MHD_add_response_header),
		PLUGIN_FUNCTION(server, MHD_queue_response),
		PLUGIN_FUNCTION(server, MHD_destroy_response),
	};
	int listener;

	TRY(plugin_load("libmicrohttpd.so.12", "libmicrohttpd12", functions,
			ARRAY_SIZE(functions)));
	TRY(listener_open(address, &listener));
	/* It owns the socket from here. Its limit leaves room for those that were just cut off. */
	server->http = server->MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
		NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, listener,
		MHD_OPTION_CONNECTION_LIMIT, 2U * MAX_CLIENTS, MHD_OPTION_NOTIFY_CONNECTION,
		on_connection, server, MHD_OPTION_END);
	return server->http ? NULL : error_errno("cannot start the HTTP server");
}

struct error *server_create(struct server **result, const union listen_address *address,
			    struct server_source source)
{
	struct server *server = must_calloc(1, sizeof(*server));
	struct error *error;

	server->source = source;
	server->is_loopback = listen_address_is_loopback(address);
	pthread_mutex_init(&server->lock, NULL);
	error = start(server, address);
	if (error)
		free(server);
	else
		*result = server;
	return error;
}

/* False once nobody is left to wait for. */
static bool wind_down(struct server *server)
{
	bool goes_on;

	pthread_mutex_lock(&server->lock);
	server->closing = true;
	vec_for_each(client, &server->clients)
		if ((*client)->stage == CLIENT_WANTS_FIGURES ||
		    (*client)->stage == CLIENT_WANTS_PROFILE)
			wake(*client, CLIENT_TOO_LATE);
	cut_off_overdue(server);
	goes_on = count_connected(server);
	pthread_mutex_unlock(&server->lock);
	return goes_on;
}

void server_destroy(struct server *server)
{
	if (!server)
		return;
	while (wind_down(server))
		poll(NULL, 0, 10);
	server->MHD_stop_daemon(server->http);
	vec_deinit(&server->clients);
	free(server);
}
