/*
 * Borrows the terminal. Meanwhile stderr is held back, so that no message garbles the screen; and
 * if the program crashes or runs out of memory, the terminal is put right on the way out.
 */
#pragma once

#include "base/error.h"

/* @farewell is the control sequence that undoes what drawing does. */
struct error *tty_borrow(const char *farewell);
/* Undoes a Ctrl-S, behind which the last words would wait for ever. */
void tty_restart_output(void);
/* Prints the last of the messages that were held back. */
void tty_return(void);

/* Readable when there are messages; -1 if none are being held back. */
int tty_message_fd(void);
/* The newest message, for the caller to free; NULL if none has come since the last call. */
char *tty_take_message(void);
