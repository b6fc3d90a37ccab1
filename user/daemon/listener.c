#include "daemon/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#include "base/cursor.h"
#include "base/log.h"
#include "base/memory.h"

#define BACKLOG 128

/* Cuts "HOST:PORT" in two. NULL if there is no port. */
static char *split_port(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || strchr(colon, ']'))
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static bool parse_host(char *host, union listen_address *address)
{
	size_t length = strlen(host);

	if (host[0] == '[' && host[length - 1] == ']') {
		host[length - 1] = '\0';
		address->v6 = (struct sockaddr_in6){ AF_INET6 };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	address->v4 = (struct sockaddr_in){ AF_INET };
	if (!strcasecmp(host, "localhost"))
		host = "127.0.0.1";
	return inet_pton(AF_INET, host, &address->v4.sin_addr) == 1;
}

struct error *listen_address_parse(const char *text, union listen_address *address)
{
	AUTO_FREE char *host = must_asprintf("%s%s", strchr(text, ':') ? "" : "localhost:", text);
	const char *port_text = split_port(host) ?: "";
	struct cursor digits = cursor_over(port_text, strlen(port_text));
	u64 port = cursor_number(&digits, 10);

	if (address->any.sa_family)
		return error_usage("--listen is given twice; choose one address");
	if (digits.failed || cursor_left(&digits) || port > UINT16_MAX ||
	    !parse_host(host, address))
		return error_usage("--listen: '%s' is not valid; give a port for loopback, or an "
				   "address and a port, like 0.0.0.0:6060 or [::1]:6060",
				   text);
	if (address->any.sa_family == AF_INET)
		address->v4.sin_port = htons(port);
	else
		address->v6.sin6_port = htons(port);
	return NULL;
}

bool listen_address_is_loopback(const union listen_address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	if (address->any.sa_family == AF_INET)
		return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(v6) ||
	       (IN6_IS_ADDR_V4MAPPED(v6) && v6->s6_addr[12] == IN_LOOPBACKNET);
}

static char *describe(const union listen_address *address)
{
	char host[INET6_ADDRSTRLEN];

	if (address->any.sa_family == AF_INET) {
		inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host));
		return must_asprintf("%s:%u", host, ntohs(address->v4.sin_port));
	}
	inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host));
	return must_asprintf("[%s]:%u", host, ntohs(address->v6.sin6_port));
}

static const char *cure_for(int error)
{
	switch (error) {
	case EADDRINUSE:
		return "stop what holds that port, or choose another";
	case EACCES:
		return "choose a port above 1023";
	default:
		return "choose an address that this machine has";
	}
}

struct error *listener_open(const union listen_address *address, int *fd)
{
	AUTO_FREE char *wanted = describe(address), *got = NULL;
	AUTO_CLOSE int listener =
		socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	union listen_address bound = *address;
	socklen_t size = sizeof(bound);

	/* Without SO_REUSEADDR, the last run's closed connections would keep a restart out. */
	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(listener, &address->any, size) || listen(listener, BACKLOG) ||
	    getsockname(listener, &bound.any, &size))
		return error_new("cannot listen on %s: %m; %s", wanted, cure_for(errno));
	got = describe(&bound);
	log_notice("listening on http://%s%s", got,
		   listen_address_is_loopback(address)
			   ? ""
			   : ", where anyone who can connect sees what this machine runs");
	*fd = take_fd(&listener);
	return NULL;
}

bool host_is_literal(const char *host)
{
	AUTO_FREE char *name = must_strdup(host);
	union listen_address address;

	split_port(name);
	return parse_host(name, &address);
}
