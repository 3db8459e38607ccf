/* One line of progress on standard error, if that is a terminal. */
#pragma once

#include <stdbool.h>

/* `shared`: a command may be writing to the same terminal. */
void status_line_begin(bool shared);
/* Whether it is time to draw it again. */
bool status_line_is_due(void);
void status_line_draw(const char *text);
void status_line_end(void);
