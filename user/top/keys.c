#include "top/keys.h"

#include <sys/ttydefaults.h>

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static void edit_filter(struct browser *browser, int key)
{
	char *filter = browser_place(browser)->filter;
	size_t length = strlen(filter);

	if (key == PRESSED_ESCAPE || key == CTRL('u')) {
		length = 0;
	} else if (key == PRESSED_BACKSPACE) {
		while (length && continues_character(filter[--length]))
			;
	} else if (key >= ' ' && length < MAX_FILTER - 1) {
		filter[length++] = (char)key;
	}
	filter[length] = '\0';
	browser->editing_filter = key != '\n' && key != PRESSED_ESCAPE;
	browser_ask_again(browser);
}

static void navigate(struct browser *browser, int key, long page_rows)
{
	if (key == PRESSED_UP || key == 'k')
		browser_move(browser, -1);
	else if (key == PRESSED_DOWN || key == 'j')
		browser_move(browser, 1);
	else if (key == PRESSED_PAGE_UP)
		browser_move(browser, -page_rows);
	else if (key == PRESSED_PAGE_DOWN)
		browser_move(browser, page_rows);
	else if (key == PRESSED_HOME || key == 'g')
		browser_move(browser, -INT32_MAX);
	else if (key == PRESSED_END || key == 'G')
		browser_move(browser, INT32_MAX);
	else if (key == PRESSED_RIGHT || key == '\n')
		browser_enter(browser);
	else if (key == PRESSED_LEFT || key == PRESSED_ESCAPE || key == PRESSED_BACKSPACE)
		browser_leave(browser);
}

static void command(struct browser *browser, int key, long page_rows)
{
	switch (key) {
	case '\t':
		browser_switch(browser);
		break;
	case 's':
		browser_place(browser)->question.by_total ^= true;
		browser_ask_again(browser);
		break;
	case 'm':
		browser_next_metric(browser);
		break;
	case '/':
		browser->editing_filter = true;
		break;
	case 'p':
	case ' ':
		browser->paused ^= true;
		break;
	case 'r':
		browser_reset(browser);
		break;
	case 'w':
		browser_save(browser);
		break;
	case '?':
	case 'h':
		browser->shows_help = true;
		break;
	default:
		navigate(browser, key, page_rows);
	}
}

bool keys_press(struct browser *browser, int key, long page_rows)
{
	browser_say(browser, NULL, false);
	if (browser->editing_filter && key < PRESSED_UP)
		edit_filter(browser, key);
	else if (key == 'q')
		return false;
	else if (browser->shows_help)
		browser->shows_help = false;
	else
		command(browser, key, page_rows);
	return true;
}
