#include "daemon/server.h"

#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/text_stream.h"
#include "daemon/http.h"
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
	struct http *http;
	struct server_source source;
	bool is_loopback;

	pthread_mutex_t lock;	      /* for what follows, and the clients; never held for long */
	VEC(struct client *) clients; /* oldest first */
	struct daemon_figures figures;
	u64 figures_expire_ns;
	bool closing;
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
	return refusal(HTTP_SERVICE_UNAVAILABLE, "the daemon is stopping");
}

static struct answer answer_metrics(struct client *client)
{
	struct answer answer = { HTTP_OK, PROMETHEUS_CONTENT_TYPE };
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
static u32 seconds_wanted(const struct http_request *request)
{
	struct cursor digits;
	u64 seconds;

	if (!http_argument(request, "seconds", &digits))
		return DEFAULT_SECONDS;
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
		return refusal(HTTP_BAD_REQUEST,
			       "seconds is not valid; give a whole number from 1 to " TEXT_OF(
				       MAX_SECONDS));
	if (!take_place(client, seconds))
		return refusal(HTTP_TOO_MANY_REQUESTS,
			       TEXT_OF(MAX_PROFILES) " profiles are under way; try again later");
	if (!ask_recorder(client, CLIENT_WANTS_PROFILE))
		return too_late();
	pprof_pack(client->profile, &bytes);
	profile_destroy(client->profile);
	return (struct answer){ HTTP_OK, "application/octet-stream", (char *)bytes.items,
				bytes.len };
}

/* A web page can point its own DNS name at loopback, but the browser then sends that name. */
static bool is_rebound(const struct server *server, const char *host)
{
	return server->is_loopback && host && !host_is_literal(host);
}

static struct answer route(struct client *client, const struct http_request *request)
{
	bool is_metrics = !strcmp(request->path, "/metrics");

	if (is_rebound(client->server, request->host))
		return refusal(HTTP_FORBIDDEN,
			       "this port is for loopback; ask for localhost or an IP address");
	if (!is_metrics && strcmp(request->path, "/debug/pprof/profile") != 0)
		return refusal(HTTP_NOT_FOUND,
			       "no such page; try /metrics or /debug/pprof/profile?seconds=N");
	if (strcmp(request->method, "GET") != 0)
		return refusal(HTTP_METHOD_NOT_ALLOWED, "no such method; use GET");
	if (is_metrics)
		return answer_metrics(client);
	return answer_profile(client, seconds_wanted(request));
}

static struct answer on_request(void *context, const struct http_request *request)
{
	struct client *client = context;
	struct answer answer = route(client, request);

	pthread_mutex_lock(&client->server->lock);
	client->stage = CLIENT_WRITING;
	client->since_ns = monotonic_ns();
	pthread_mutex_unlock(&client->server->lock);
	return answer;
}

static void *on_connect(void *context, int socket)
{
	struct server *server = context;
	struct client *client;

	pthread_mutex_lock(&server->lock);
	client = admit(server, socket);
	pthread_mutex_unlock(&server->lock);
	return client;
}

static void on_close(void *context, void *client)
{
	struct server *server = context;

	pthread_mutex_lock(&server->lock);
	forget(server, client);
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

struct error *server_create(struct server **result, const union listen_address *address,
			    struct server_source source)
{
	struct server *server = must_calloc(1, sizeof(*server));
	struct error *error;

	server->source = source;
	server->is_loopback = listen_address_is_loopback(address);
	pthread_mutex_init(&server->lock, NULL);
	/* The limit leaves room for those that were just cut off. */
	error = http_start(&server->http, address, 2 * MAX_CLIENTS,
			   (struct http_handlers){ server, on_connect, on_request, on_close });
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
	http_stop(server->http);
	vec_deinit(&server->clients);
	free(server);
}
