/* A browser on the terminal, through ncurses. */
#pragma once

#include <poll.h>

#include "top/browser.h"

#define SCREEN_WAITS 4

struct screen;

/* Whether stdin and stdout are a terminal that can do more than print lines. */
bool screen_is_possible(void);

/* Leaves the terminal as it is. Call it before any thread starts: it blocks signals. */
struct error *screen_create(struct screen **result);
/* Puts the terminal back as it was. */
void screen_destroy(struct screen *screen);

/* What to poll() for, beside SIGWINCH. */
void screen_fill_waits(const struct screen *screen, struct pollfd waits[SCREEN_WAITS]);
/* Takes keys, messages and job control, and draws if anything has changed. May set @quit. */
struct error *screen_work(struct screen *screen, struct browser *browser, bool *quit);
void screen_outdate(struct screen *screen);
