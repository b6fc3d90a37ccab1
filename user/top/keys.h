/* What each key does. */
#pragma once

#include "top/browser.h"

/* Any other key is its byte. */
enum key {
	PRESSED_UP = 0x100,
	PRESSED_DOWN,
	PRESSED_LEFT,
	PRESSED_RIGHT,
	PRESSED_PAGE_UP,
	PRESSED_PAGE_DOWN,
	PRESSED_HOME,
	PRESSED_END,
	PRESSED_OTHER,
};

#define PRESSED_ESCAPE	  '\033'
#define PRESSED_BACKSPACE '\177'

/* False if @key ends the program. */
bool keys_press(struct browser *browser, int key, long page_rows);
