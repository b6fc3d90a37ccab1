#include "top/screen.h"

#include <langinfo.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#include "base/environment.h"
#include "base/plugin.h"
#include "format/text.h"
#include "top/curses_functions.h"
#include "top/keys.h"
#include "top/look.h"
#include "top/tty.h"

#define ESCAPE_DELAY_MS 50
/* The header and the footer. */
#define LINES_AROUND_TABLE 6
/* A paste must not keep us from the buffers. */
#define KEYS_AT_ONCE 256

#define MEMBER(name)  PLUGIN_POINTER(name);
#define TO_LOAD(name) PLUGIN_FUNCTION(curses, name),

struct curses {
	FOR_EACH_CURSES_FUNCTION(MEMBER)
};

struct screen {
	struct curses curses;
	SCREEN *session; /* NULL until it is first shown */
	WINDOW *window;
	struct terminal terminal;
	size_t height, scroll;
	char *farewell;
	int job_control_fd;
	bool shown, outdated;
};

bool screen_is_possible(void)
{
	const char *name = getenv_nonempty("TERM");

	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && name && strcmp(name, "dumb") != 0;
}

static struct error *load_curses(struct curses *curses)
{
	const struct plugin_function functions[] = { FOR_EACH_CURSES_FUNCTION(TO_LOAD) };
	int status;

	TRY(plugin_load("top", CURSES_LIBRARY, "libncursesw6", functions, ARRAY_SIZE(functions)));
	if (curses->setupterm(NULL, STDOUT_FILENO, &status) == ERR || !curses->tigetstr("cup"))
		return error_new("cannot draw on a terminal of type '%s'; set TERM=xterm, "
				 "or pipe the output for plain tables",
				 getenv("TERM"));
	return NULL;
}

static char *make_farewell(const struct curses *curses)
{
	return must_asprintf("%s%s%s%s", curses->tigetstr("sgr0") ?: "",
			     curses->tigetstr("cnorm") ?: "", curses->tigetstr("rmkx") ?: "",
			     curses->tigetstr("rmcup") ?: "");
}

static struct error *set_up(struct screen *screen)
{
	sigset_t set;

	/* Over ssh the locale often describes the terminal without being installed here. */
	screen->terminal = terminal_detect(STDOUT_FILENO);
	if (screen->terminal.unicode && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		screen->terminal.unicode = setlocale(LC_CTYPE, "C.UTF-8") != NULL;
	TRY(load_curses(&screen->curses));
	screen->farewell = make_farewell(&screen->curses);

	sigemptyset(&set);
	sigaddset(&set, SIGTSTP);
	sigaddset(&set, SIGCONT);
	sigprocmask(SIG_BLOCK, &set, NULL);
	screen->job_control_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return screen->job_control_fd < 0 ? error_errno("cannot wait for signals") : NULL;
}

struct error *screen_create(struct screen **result)
{
	struct screen *screen = must_calloc(1, sizeof(*screen));
	struct error *error;

	screen->job_control_fd = -1;
	error = set_up(screen);
	if (error)
		screen_destroy(screen);
	else
		*result = screen;
	return error;
}

/* It has no foreground if it is not our controlling terminal. */
static bool is_in_foreground(void)
{
	pid_t group = tcgetpgrp(STDIN_FILENO);

	return group < 0 || group == getpgrp();
}

static void hide(struct screen *screen)
{
	if (!screen->shown)
		return;
	tty_restart_output();
	screen->curses.endwin();
	tty_return();
	screen->shown = false;
}

void screen_destroy(struct screen *screen)
{
	if (!screen)
		return;
	hide(screen);
	if (screen->session)
		screen->curses.delscreen(screen->session);
	close_fd(&screen->job_control_fd);
	free(screen->farewell);
	free(screen);
}

static struct error *start_curses(struct screen *screen)
{
	const struct curses *curses = &screen->curses;

	screen->session = curses->newterm(NULL, stdout, stdin);
	if (!screen->session)
		return error_new("cannot set up the terminal; pipe the output for plain tables");
	screen->window = *curses->stdscr;
	curses->cbreak();
	curses->noecho();
	curses->curs_set(0);
	curses->typeahead(-1);
	curses->set_escdelay(ESCAPE_DELAY_MS);
	curses->nodelay(screen->window, true);
	screen->terminal.colour &= curses->has_colors();
	if (screen->terminal.colour) {
		curses->start_color();
		curses->use_default_colors();
		curses->init_pair(STYLE_USER, COLOR_CYAN, -1);
		curses->init_pair(STYLE_KERNEL, COLOR_MAGENTA, -1);
		curses->init_pair(STYLE_WARNING, COLOR_YELLOW, -1);
	}
	return NULL;
}

static struct error *show(struct screen *screen)
{
	struct error *error;

	TRY(tty_borrow(screen->farewell));
	error = screen->session ? NULL : start_curses(screen);
	if (error) {
		tty_return();
		return error;
	}
	screen->curses.wrefresh(screen->window);
	screen->curses.keypad(screen->window, true); /* endwin() turns it off */
	screen->shown = screen->outdated = true;
	return NULL;
}

/* Returns when we are continued. */
static void suspend(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	signal(SIGTSTP, SIG_DFL); /* ncurses has put a handler of its own there */
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
}

static void follow_job_control(struct screen *screen)
{
	struct signalfd_siginfo signal;

	while (read(screen->job_control_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		/* After a SIGSTOP too, a shell has had the terminal, and we start afresh. */
		if (is_in_foreground())
			hide(screen);
		if (signal.ssi_signo == SIGTSTP)
			suspend();
	}
}

static void follow_size(struct screen *screen)
{
	struct winsize size = { 0 };
	size_t height, width;

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	height = size.ws_row ?: 24;
	width = size.ws_col ?: 80;
	if (height == screen->height && width == screen->terminal.columns)
		return;
	screen->height = height;
	screen->terminal.columns = (u32)width;
	screen->curses.resize_term((int)height, (int)width);
	screen->curses.clearok(screen->window, true);
	screen->outdated = true;
}

static int translate(int key)
{
	static const int keys[][2] = {
		{ KEY_UP, PRESSED_UP },
		{ KEY_DOWN, PRESSED_DOWN },
		{ KEY_LEFT, PRESSED_LEFT },
		{ KEY_RIGHT, PRESSED_RIGHT },
		{ KEY_PPAGE, PRESSED_PAGE_UP },
		{ KEY_NPAGE, PRESSED_PAGE_DOWN },
		{ KEY_HOME, PRESSED_HOME },
		{ KEY_END, PRESSED_END },
		{ KEY_BACKSPACE, PRESSED_BACKSPACE },
		{ '\b', PRESSED_BACKSPACE },
		{ KEY_ENTER, '\n' },
		{ '\r', '\n' },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (key == keys[i][0])
			return keys[i][1];
	}
	return key > UINT8_MAX ? PRESSED_OTHER : key;
}

/* False if it is time to quit. */
static bool take_keys(struct screen *screen, struct browser *browser)
{
	long page_rows = MAX((long)screen->height - LINES_AROUND_TABLE, 1);
	struct pollfd in = { STDIN_FILENO, POLLIN };

	if (poll(&in, 1, 0) > 0 && (in.revents & (POLLHUP | POLLERR)))
		return false;
	for (int i = 0; i < KEYS_AT_ONCE && in.revents; i++) {
		int key = screen->curses.wgetch(screen->window);

		if (key == ERR)
			break;
		screen->outdated = true;
		if (key == CTRL('l'))
			screen->curses.clearok(screen->window, true);
		else if (key != KEY_RESIZE && !keys_press(browser, translate(key), page_rows))
			return false;
	}
	return true;
}

static char *in_ascii(const char *text)
{
	char *ascii = must_calloc(strlen(text) + 1, 1), *end = ascii;

	while (*text) {
		u32 character = text_decode(&text);

		*end++ = (char)(character < 0x80 ? character : '?');
	}
	return ascii;
}

static void draw_span(struct screen *screen, const struct span *span)
{
	AUTO_FREE char *ascii = screen->terminal.unicode ? NULL : in_ascii(span->text);
	attr_t attributes = A_NORMAL;
	short pair = 0;

	if (span->inverse)
		attributes = A_REVERSE;
	else if (span->style == STYLE_STRONG)
		attributes = A_BOLD;
	else if (span->style == STYLE_FAINT)
		attributes = A_DIM;
	else if (screen->terminal.colour)
		pair = (short)span->style;
	screen->curses.wattr_set(screen->window, attributes, pair, NULL);
	screen->curses.mvwaddstr(screen->window, (int)span->line, (int)span->column,
				 ascii ?: span->text);
}

static void draw(struct screen *screen, const struct browser *browser)
{
	struct sheet sheet;

	sheet_init(&sheet, screen->terminal);
	draw_screen(&sheet, browser, screen->height, &screen->scroll);
	screen->curses.werase(screen->window);
	vec_for_each(span, &sheet.spans)
		draw_span(screen, span);
	sheet_deinit(&sheet);
	screen->curses.wrefresh(screen->window);
	screen->outdated = false;
}

void screen_fill_waits(const struct screen *screen, struct pollfd waits[SCREEN_WAITS])
{
	bool active = screen->shown && is_in_foreground();

	waits[0] = (struct pollfd){ screen->job_control_fd, POLLIN };
	waits[1] = (struct pollfd){ active ? tty_message_fd() : -1, POLLIN };
	waits[2] = (struct pollfd){ active ? STDIN_FILENO : -1, POLLIN };
	waits[3] = (struct pollfd){ active && screen->outdated ? STDOUT_FILENO : -1, POLLOUT };
}

struct error *screen_work(struct screen *screen, struct browser *browser, bool *quit)
{
	struct pollfd out = { STDOUT_FILENO, POLLOUT };
	char *message;

	follow_job_control(screen);
	if (!is_in_foreground())
		return NULL;
	if (!screen->shown)
		TRY(show(screen));
	*quit = !take_keys(screen, browser);
	message = tty_take_message();
	if (message) {
		browser_say(browser, message, true);
		screen->outdated = true;
	}
	follow_size(screen);
	/* A terminal that is not reading misses frames, and the recording goes on. */
	if (screen->outdated && !*quit && poll(&out, 1, 0) > 0)
		draw(screen, browser);
	return NULL;
}

void screen_outdate(struct screen *screen)
{
	screen->outdated = true;
}
