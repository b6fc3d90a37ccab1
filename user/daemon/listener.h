/* The socket behind --listen. Addresses are literal, so no resolver decides who can reach it. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

/* All zeroes is none. */
union listen_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "10.0.0.5:6060", "[::1]:6060", or "6060" for IPv4's loopback. */
struct error *listen_address_parse(const char *text, union listen_address *address);
bool listen_address_is_loopback(const union listen_address *address);

/* Logs the address, since for port 0 the kernel chooses one. */
struct error *listener_open(const union listen_address *address, int *fd);

/* Whether an HTTP Host header has an address or "localhost", rather than a name from DNS. */
bool host_is_literal(const char *host);
