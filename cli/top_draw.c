#include <curses.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <wchar.h>

#include "base/macros.h"
#include "export/escape.h"
#include "text.h"
#include "top_guard.h"
#include "top_view.h"

enum {
    LINE_TARGET,
    LINE_PROGRESS,
    LINE_TITLE,
    LINE_HEADINGS,
    LINE_FIRST_ROW
};

#define FIGURES_WIDTH 29
#define ELLIPSIS "..."

static const char *const help[] = {
    "Up, Down, j, k   move; also PgUp, PgDn, Home and End",
    "Enter, Right, c  the function's callers",
    "Esc, Left        clear the filter, or go back",
    "s, t, n, m       sort by self, total, name or module",
    "/                filter by part of a function's or module's name",
    "a                the last 10 s, or all since the start",
    "e                the next event, or view of --off-cpu",
    "p, Space         pause the table; sampling goes on",
    "w                write all since the start to a recording",
    "o                the command's latest output",
    "Ctrl-L           draw the screen again",
    "q                quit; a command gets SIGTERM",
};

/* Gives the columns that `text` takes, up to `room`, and whether all of it fits. */
static bool lay_out(const char *text, int room, bool draws, int *used)
{
    for (*used = 0; *text;) {
        wchar_t character;
        size_t length = mbrtowc(&character, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){0});
        int width = length <= MB_LEN_MAX ? wcwidth(character) : -1;
        /* Terminals disagree on what has no width, and a locale may lack the character. */
        const bool as_bytes = width <= 0;
        width = as_bytes ? 4 : width;
        if (*used + width > room)
            return false;
        if (draws && as_bytes)
            printw("\\x%02x", (unsigned char)*text);
        else if (draws)
            addnstr(text, (int)length);
        text += as_bytes ? 1 : length;
        *used += width;
    }
    return true;
}

/* Every name reaches the screen through here. Gives the column after it. */
static int put(int line, int column, int room, const char *text)
{
    RT_SCOPED_VECTOR rt_bytes escaped = {0};
    room = RT_MIN(room, COLS - column);
    if (room <= 0 || move(line, column) == ERR ||
        rt_escape_append(&escaped, text, RT_ESCAPE_TERMINAL) < 0 || rt_vector_push(&escaped, 0) < 0)
        return column;
    int used;
    const int dots = (int)strlen(ELLIPSIS);
    const bool cut = !lay_out((char *)escaped.items, room, false, &used) && room > dots;
    lay_out((char *)escaped.items, cut ? room - dots : room, true, &used);
    if (cut)
        addstr(ELLIPSIS);
    return column + (cut ? room : used);
}

__attribute__((format(printf, 4, 5))) static int print(int line, int column, attr_t look,
                                                       const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    attrset(look);
    return put(line, column, COLS, text);
}

static off_t output_size(const struct top_view *view)
{
    struct stat status;
    return view->output_fd >= 0 && fstat(view->output_fd, &status) == 0 ? status.st_size : 0;
}

static void draw_progress(const struct top_view *view)
{
    const struct top_progress *progress = &view->progress;
    const int line = LINE_PROGRESS;
    int at = print(line, 0, A_NORMAL, "%.0f s, %s sample%s, ", (double)progress->duration_ns / 1e9,
                   grouped(progress->samples).text, plural(progress->samples));
    at = print(line, at, progress->truncated ? A_BOLD : A_NORMAL, "%s truncated",
               grouped(progress->truncated).text);
    at = print(line, at, A_NORMAL, ", ");
    at = print(line, at, progress->lost ? A_REVERSE : A_NORMAL, "%s lost",
               grouped(progress->lost).text);
    if (progress->throttled)
        at = print(line, at, A_BOLD, ", throttled");
    for (uint32_t bit = 1; bit; bit <<= 1)
        if ((progress->fallbacks & bit) && ringtail_fallback_name(bit))
            at = print(line, at, A_NORMAL, ", %s", ringtail_fallback_name(bit));
    const off_t output = output_size(view);
    if (output >= GUARD_OUTPUT_LIMIT)
        print(line, at, A_BOLD, ", output is full: the command waits");
    else if (output)
        print(line, at, A_NORMAL, ", %s of output (o)", as_size((uint64_t)output).text);
}

static void draw_heading(const struct top_view *view)
{
    int at = print(LINE_TARGET, 0, A_BOLD, "ringtail top");
    if (view->progress.ended || view->frozen.count)
        at = print(LINE_TARGET, at + 2, A_REVERSE, view->progress.ended ? "ENDED" : "PAUSED");
    print(LINE_TARGET, at + 2, A_NORMAL, "%s", view->live->target);
    draw_progress(view);
}

static void draw_title(const struct top_view *view, const struct top_series *series)
{
    static const char *const orders[TOP_ORDER_COUNT] = {"self", "total", "name", "module"};
    const struct top_rows *rows = &view->rows;
    int at = print(LINE_TITLE, 0, A_NORMAL, "%s, ", series->name);
    at = view->since_start ? print(LINE_TITLE, at, A_NORMAL, "since the start")
                           : print(LINE_TITLE, at, A_NORMAL, "last %d s", TOP_PERIODS);
    at = print(LINE_TITLE, at, A_NORMAL, ", by %s", orders[view->order]);
    if (view->level.filter[0])
        at = print(LINE_TITLE, at, A_BOLD, ", filter '%s'", view->level.filter);
    if (view->level.callee)
        print(LINE_TITLE, at, A_BOLD, ": callers of %s (%s self, %s total)",
              rows->callee.names.name, as_share(rows->callee.self, rows->weight).text,
              as_share(rows->callee.total, rows->weight).text);
}

static void draw_row(int line, attr_t look, const char *const figures[3],
                     const struct top_function *names)
{
    /* A narrow screen keeps the shares and the function. */
    const int module_width = COLS < 64 ? 0 : RT_MIN(COLS / 5, 28);
    mvhline(line, 0, ' ' | look, COLS);
    int at = print(line, 0, look, "%7s %7s ", figures[0], figures[1]);
    if (module_width)
        at = print(line, at, look, "%*s ", FIGURES_WIDTH - at - 1, figures[2]);
    put(line, at + 1, COLS - module_width - at - 2, names->name);
    put(line, COLS - module_width, module_width, names->module);
}

size_t top_draw_room(void)
{
    return (size_t)RT_MAX(LINES - LINE_FIRST_ROW - 1, 0);
}

static void draw_table(struct top_view *view)
{
    const struct top_series *series = &view->live->series.items[view->series];
    const struct top_rows *rows = &view->rows;
    const size_t room = top_draw_room();
    draw_title(view, series);
    draw_row(LINE_HEADINGS, A_BOLD,
             (const char *[]){"Self", "Total", series->is_time ? "Self time" : "Self count"},
             &(struct top_function){view->level.callee ? "Caller" : "Function", "Module"});
    view->first_row = RT_MIN(view->first_row, rt_subtract_or_zero(rows->rows.count, room));
    view->first_row = RT_MIN(view->first_row, view->cursor);
    view->first_row = RT_MAX(view->first_row, rt_subtract_or_zero(view->cursor + 1, room));
    for (size_t i = view->first_row; i < RT_MIN(rows->rows.count, view->first_row + room); i++) {
        const struct top_row *row = &rows->rows.items[i];
        const struct figure self = as_share(row->self, rows->weight);
        const struct figure total = as_share(row->total, rows->weight);
        const struct figure weight = (series->is_time ? as_duration : grouped)(row->self);
        draw_row(LINE_FIRST_ROW + (int)(i - view->first_row),
                 i == view->cursor ? A_REVERSE : A_NORMAL,
                 (const char *[]){self.text, total.text, weight.text}, &row->names);
    }
    if (rows->rows.count == 0)
        print(LINE_FIRST_ROW, 3, A_NORMAL, "%s",
              !rows->weight ? "No samples: the target is idle, or the event has not fired."
              : view->level.filter[0] ? "Nothing matches the filter."
                                      : "No callers were seen.");
}

/* Leaves out colours and the like, and what a carriage return has written over. */
static void simplify(char *line)
{
    char *to = line;
    for (const char *from = line; *from; from++) {
        if (from[0] == '\033' && from[1] == '[') {
            from += 1 + strspn(from + 2, "0123456789;:?");
            from += from[1] != '\0';
        } else if (*from == '\r') {
            to = from[1] ? line : to;
        } else {
            *to++ = *from == '\t' ? ' ' : *from;
        }
    }
    *to = '\0';
}

static void draw_output(const struct top_view *view)
{
    char tail[32768];
    const off_t start = RT_MAX(output_size(view) - (off_t)sizeof tail + 1, 0);
    const ssize_t got = pread(view->output_fd, tail, sizeof tail - 1, start);
    size_t length = got > 0 ? (size_t)got - (tail[got - 1] == '\n') : 0;
    size_t count = 1;
    for (size_t i = 0; i < length; i++) {
        count += tail[i] == '\n';
        tail[i] = tail[i] ? tail[i] : ' ';
    }
    tail[length] = '\0';
    print(LINE_TITLE, 0, A_BOLD, "The command's latest output. All of it is printed at the end.");
    int line = LINE_HEADINGS;
    for (char *rest = tail; rest; count--) {
        char *text = strsep(&rest, "\n");
        simplify(text);
        if (count <= top_draw_room() + 1)
            print(line++, 0, A_NORMAL, "%s", text);
    }
}

static void draw_last_line(const struct top_view *view)
{
    const int line = LINES - 1;
    mvhline(line, 0, ' ', COLS);
    if (view->prompt != PROMPT_NONE) {
        const bool filters = view->prompt == PROMPT_FILTER;
        int at = print(line, 0, A_BOLD, filters ? "Filter: " : "Save as: ");
        at = print(line, at, A_NORMAL, "%s", filters ? view->level.filter : view->path);
        print(line, at, A_REVERSE, " ");
    } else if (view->message[0]) {
        print(line, 0, A_BOLD, "%s", view->message);
    } else if (view->page != PAGE_TABLE) {
        print(line, 0, A_DIM, "q quit  any other key goes back");
    } else {
        print(line, 0, A_DIM,
              "q quit  ? help  Enter callers  %s/ filter  s t sort  p pause  w save%s",
              view->level.callee ? "Esc back  " : "",
              view->live->series.count > 1 && !view->level.callee ? "  e event" : "");
    }
}

void top_draw(struct top_view *view)
{
    erase();
    draw_heading(view);
    if (view->page == PAGE_TABLE)
        draw_table(view);
    else if (view->page == PAGE_OUTPUT)
        draw_output(view);
    for (size_t i = 0; view->page == PAGE_HELP && i < RT_COUNT(help); i++)
        print(LINE_HEADINGS + (int)i, 2, A_NORMAL, "%s", help[i]);
    draw_last_line(view);
    refresh();
}
