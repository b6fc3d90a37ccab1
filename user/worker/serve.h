/* The worker process: descriptors come in, flat tables go out. See tables/request.h. */
#pragma once

/* Gives up all privileges, then answers requests on stdin until it closes. */
int worker_main(void);
