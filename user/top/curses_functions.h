/* What the screen needs of ncurses, which is loaded only for that. */
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

#define CURSES_LIBRARY "libncursesw.so.6"

/* <term.h> has it too, among hundreds of macros with names like "lines" and "columns". */
int setupterm(const char *name, int fd, int *status);

/* clang-format off */
#define FOR_EACH_CURSES_FUNCTION(X)                                                           \
	X(cbreak) X(clearok) X(curs_set) X(delscreen) X(endwin) X(has_colors) X(init_pair)    \
	X(keypad) X(mvwaddstr) X(newterm) X(nodelay) X(noecho) X(resize_term) X(set_escdelay) \
	X(setupterm) X(start_color) X(stdscr) X(tigetstr) X(typeahead) X(use_default_colors)  \
	X(wattr_set) X(werase) X(wgetch) X(wrefresh)
/* clang-format on */
