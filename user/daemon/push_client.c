#include "daemon/push_client.h"

#include <curl/curl.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/io.h"
#include "base/log.h"
#include "base/plugin.h"
#include "daemon/push_headers.h"

#define PUSH_PATH	   "/push.v1.PusherService/Push"
#define TIMEOUT_S	   15L
#define LONGEST_RETRY_WAIT 300 /* seconds, whatever the server asks for */
#define MAX_ANSWER_SIZE	   (128 * KIB)
#define QUOTED_LENGTH	   600

struct push_client {
	PLUGIN_POINTER(curl_easy_init);
	PLUGIN_POINTER(curl_easy_duphandle);
	PLUGIN_POINTER(curl_easy_cleanup);
	PLUGIN_POINTER(curl_easy_setopt);
	PLUGIN_POINTER(curl_easy_perform);
	PLUGIN_POINTER(curl_easy_getinfo);
	PLUGIN_POINTER(curl_easy_strerror);
	PLUGIN_POINTER(curl_slist_append);
	PLUGIN_POINTER(curl_slist_free_all);
	const char *url;
	CURL *connections[PUSH_CONNECTIONS];
	struct push_headers secrets;
	struct curl_slist *headers;
	_Atomic u64 deadline_ns;
};

/* The parentheses keep curl.h's macros of the same names out. */
#define SET(client, curl, option, value) ((client)->curl_easy_setopt)(curl, option, value)
#define GET(client, curl, info, result)	 ((client)->curl_easy_getinfo)(curl, info, result)

static size_t keep_answer(const char *bytes, size_t size, size_t count, void *context)
{
	byte_vec *answer = context;

	vec_append(answer, bytes, MIN(size * count, MAX_ANSWER_SIZE - answer->len));
	return size * count;
}

/* libcurl calls this at least once a second. */
static int is_overdue(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		      curl_off_t sent)
{
	struct push_client *client = context;

	(void)to_get, (void)got, (void)to_send, (void)sent;
	return monotonic_ns() >= client->deadline_ns;
}

static void add_header(struct push_client *client, const char *line)
{
	client->headers = client->curl_slist_append(client->headers, line);
	if (!client->headers)
		out_of_memory();
}

/* It is the curl command that reads these, and not its library. */
static struct error *choose_authorities(struct push_client *client, CURL *curl)
{
	const char *bundle = getenv_nonempty("CURL_CA_BUNDLE");
	const char *file = bundle ?: getenv_nonempty("SSL_CERT_FILE");
	const char *folder = bundle ? NULL : getenv_nonempty("SSL_CERT_DIR");

	if (file && access(file, R_OK))
		return error_new("cannot read the certificates in %s: %m; correct %s", file,
				 bundle ? "CURL_CA_BUNDLE" : "SSL_CERT_FILE");
	if (file)
		SET(client, curl, CURLOPT_CAINFO, file);
	if (folder)
		SET(client, curl, CURLOPT_CAPATH, folder);
	return NULL;
}

static char *call_url(const char *base)
{
	const char *path = strstr(base, PUSH_PATH);
	size_t length = path ? (size_t)(path - base) : strlen(base);

	while (base[length - 1] == '/')
		length--;
	return must_asprintf("%.*s" PUSH_PATH, (int)length, base);
}

/* By default libcurl verifies certificates and host names, and follows no redirect. */
static struct error *set_up(struct push_client *client, const struct push_settings *settings)
{
	const struct plugin_function functions[] = {
		PLUGIN_FUNCTION(client, curl_easy_init),
		PLUGIN_FUNCTION(client, curl_easy_duphandle),
		PLUGIN_FUNCTION(client, curl_easy_cleanup),
		PLUGIN_FUNCTION(client, curl_easy_setopt),
		PLUGIN_FUNCTION(client, curl_easy_perform),
		PLUGIN_FUNCTION(client, curl_easy_getinfo),
		PLUGIN_FUNCTION(client, curl_easy_strerror),
		PLUGIN_FUNCTION(client, curl_slist_append),
		PLUGIN_FUNCTION(client, curl_slist_free_all),
	};
	AUTO_FREE char *url = call_url(settings->url);
	CURL *curl;

	if (settings->header_file)
		TRY(push_headers_read(&client->secrets, settings->header_file));
	TRY(plugin_load("--push", "libcurl.so.4", "libcurl4", functions, ARRAY_SIZE(functions)));
	curl = client->connections[0] = client->curl_easy_init();
	if (!curl)
		return error_new("libcurl does not start; check its installation");
	add_header(client, "Content-Type: application/proto");
	add_header(client, "Connect-Protocol-Version: 1");
	add_header(client, "Expect:");
	vec_for_each(line, &client->secrets.lines)
		add_header(client, *line);
	SET(client, curl, CURLOPT_URL, url);
	SET(client, curl, CURLOPT_HTTPHEADER, client->headers);
	SET(client, curl, CURLOPT_USERAGENT, "profile/" VERSION);
	SET(client, curl, CURLOPT_TIMEOUT, TIMEOUT_S);
	SET(client, curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	SET(client, curl, CURLOPT_QUICK_EXIT,
	    1L); /* or giving up waits for a stalled name lookup */
#endif
	SET(client, curl, CURLOPT_WRITEFUNCTION, keep_answer);
	SET(client, curl, CURLOPT_XFERINFOFUNCTION, is_overdue);
	SET(client, curl, CURLOPT_XFERINFODATA, client);
	SET(client, curl, CURLOPT_NOPROGRESS, 0L);
	if (!strncasecmp(url, "https:", strlen("https:")))
		TRY(choose_authorities(client, curl));
	for (u32 i = 1; i < PUSH_CONNECTIONS; i++) {
		client->connections[i] = client->curl_easy_duphandle(curl);
		if (!client->connections[i])
			out_of_memory();
	}
	return NULL;
}

struct error *push_client_create(struct push_client **result, const struct push_settings *settings)
{
	struct push_client *client = must_calloc(1, sizeof(*client));
	struct error *error;

	client->url = settings->url;
	client->deadline_ns = UINT64_MAX;
	error = set_up(client, settings);
	if (error)
		push_client_destroy(client);
	else
		*result = client;
	return error;
}

void push_client_destroy(struct push_client *client)
{
	if (!client)
		return;
	for (u32 i = 0; i < PUSH_CONNECTIONS && client->connections[i]; i++)
		client->curl_easy_cleanup(client->connections[i]);
	if (client->headers)
		client->curl_slist_free_all(client->headers);
	push_headers_deinit(&client->secrets);
	free(client);
}

static struct error *explain_failure(struct push_client *client, CURLcode code)
{
	if (code == CURLE_ABORTED_BY_CALLBACK)
		return error_new("it did not answer in time; check that it is up");
	return error_new("cannot push to %s: %s; %s", client->url, client->curl_easy_strerror(code),
			 code == CURLE_PEER_FAILED_VERIFICATION
				 ? "check the host name, or name its authority in SSL_CERT_FILE"
				 : "check the URL, and that the server is up");
}

static const char *advice_for(long status)
{
	if (status == 401 || status == 403)
		return "check the credentials and the tenant in --header-file";
	if (status == 429)
		return "if it lasts, raise the server's limit, which -v shows, or lower -F";
	if (status < 400)
		return "redirects are not followed, so give --push the final URL";
	return status < 500 ? "check that it is Pyroscope's URL" : "see the server's log";
}

/* The text names the limit, but differs each time. A 429 repeats, so only -v shows its text. */
static struct error *explain_refusal(struct push_client *client, long status, byte_vec *answer)
{
	char *text;

	vec_push(answer, '\0');
	text = (char *)answer->items;
	push_headers_redact(&client->secrets, text);
	if (status == 400)
		return error_new("%s answers with status 400: %.*s", client->url, QUOTED_LENGTH,
				 text);
	if (status == 429)
		log_verbose("%s answers: %.*s", client->url, QUOTED_LENGTH, text);
	return error_new("%s answers with status %ld; %s", client->url, status, advice_for(status));
}

struct error *push_client_call(struct push_client *client, u32 connection, const byte_vec *body,
			       struct retry *retry)
{
	CURL *curl = client->connections[connection];
	AUTO_BYTES byte_vec answer = { 0 };
	CURLcode code = CURLE_ABORTED_BY_CALLBACK;
	curl_off_t wait = 0;
	long status = 0;

	SET(client, curl, CURLOPT_WRITEDATA, &answer);
	SET(client, curl, CURLOPT_POSTFIELDSIZE, (long)body->len);
	SET(client, curl, CURLOPT_POSTFIELDS, body->items);
	if (monotonic_ns() < client->deadline_ns) {
		code = client->curl_easy_perform(curl);
		GET(client, curl, CURLINFO_RESPONSE_CODE, &status);
		GET(client, curl, CURLINFO_RETRY_AFTER, &wait);
	}
	/* The status decides, even if the rest of the answer never came. */
	if (status / 100 == 2)
		return NULL;
	retry->is_wanted = status < 200 || status == 408 || status == 429 || status >= 500;
	/* Limits and failed writes, 429 and 500, may concern one series alone. */
	retry->pauses_all = status < 200 || status == 408 || status > 500;
	retry->after_ns = (u64)MIN(MAX(wait, 0), LONGEST_RETRY_WAIT) * NS_PER_S;
	return status < 200 ? explain_failure(client, code)
			    : explain_refusal(client, status, &answer);
}

void push_client_set_deadline(struct push_client *client, u64 deadline_ns)
{
	client->deadline_ns = deadline_ns;
}
