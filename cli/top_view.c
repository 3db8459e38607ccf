#include "top_view.h"

#include <curses.h>

#include "base/macros.h"
#include "base/system.h"
#include "profile/recording.h"
#include "text.h"
#include "top_terminal.h"

#define REFRESH_MS 500
#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 27
#define DELETE 127

#define tell(view, ...) snprintf((view)->message, sizeof(view)->message, __VA_ARGS__)

static void update_rows(struct top_view *view)
{
    struct top_live *live = view->live;
    const bool paused = view->frozen.count;
    pthread_mutex_lock(&live->lock);
    if (!paused)
        view->progress = live->progress;
    view->progress.ended = live->progress.ended;
    const struct top_query query = {view->level.callee, view->level.filter, view->order,
                                    view->since_start, top_period(&view->progress)};
    const struct top_table *table =
        paused ? &view->frozen.items[view->series] : &live->series.items[view->series].table;
    if (top_table_query(table, &live->names, &query, &view->rows) < 0)
        tell(view, "Out of memory: rows are missing.");
    pthread_mutex_unlock(&live->lock);
    view->cursor = 0;
    for (size_t i = 0; i < view->rows.rows.count; i++)
        if (view->rows.rows.items[i].function == view->level.selected)
            view->cursor = i;
}

static void thaw(struct top_view *view)
{
    rt_vector_each(table, &view->frozen)
        top_table_free(table);
    rt_vector_free(&view->frozen);
}

static void freeze(struct top_view *view)
{
    struct top_live *live = view->live;
    int result = 0;
    pthread_mutex_lock(&live->lock);
    view->progress = live->progress;
    for (size_t i = 0; result == 0 && i < live->series.count; i++)
        if ((result = rt_vector_push(&view->frozen, (struct top_table){0})) == 0)
            result = top_table_copy(&view->frozen.items[i], &live->series.items[i].table);
    pthread_mutex_unlock(&live->lock);
    if (result < 0) {
        thaw(view);
        tell(view, "Cannot pause: out of memory.");
    }
}

static void move_cursor(struct top_view *view, long distance)
{
    if (!view->rows.rows.items)
        return;
    const long last = (long)view->rows.rows.count - 1;
    const long row = RT_MIN((long)view->cursor + distance, last);
    view->level.selected = row > 0 ? view->rows.rows.items[row].function : 0;
}

static void show_callers(struct top_view *view)
{
    if (view->rows.rows.count == 0)
        return;
    view->level.selected = view->rows.rows.items[view->cursor].function;
    if (rt_vector_push(&view->levels_before, view->level) == 0)
        view->level = (struct top_level){.callee = view->level.selected};
}

static void go_back(struct top_view *view)
{
    if (view->level.filter[0])
        view->level.filter[0] = '\0';
    else if (view->levels_before.count)
        view->level = view->levels_before.items[--view->levels_before.count];
}

static void save(struct top_view *view)
{
    tell(view, "Saving...");
    top_draw(view);
    struct ringtail_error error = {.size = sizeof error};
    uint64_t samples = 0;
    if (top_live_save(view->live, view->path, &samples, &error) < 0)
        tell(view, "Not saved: %s", error.cause);
    else
        tell(view, "Saved %s sample%s to %s", grouped(samples).text, plural(samples), view->path);
}

static void edit(char *text, size_t size, int key)
{
    size_t length = strlen(text);
    if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        /* A character of UTF-8 goes whole. */
        while (length && (text[--length] & 0xc0) == 0x80)
            continue;
    } else if (key == CONTROL('u')) {
        length = 0;
    } else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < size) {
        text[length++] = (char)key;
    }
    text[length] = '\0';
}

static bool is_enter(int key)
{
    return key == '\r' || key == '\n' || key == KEY_ENTER;
}

static void take_prompt_key(struct top_view *view, int key)
{
    const bool filters = view->prompt == PROMPT_FILTER;
    if (key == ESCAPE || is_enter(key))
        view->prompt = PROMPT_NONE;
    if (filters)
        edit(view->level.filter, sizeof view->level.filter, key == ESCAPE ? CONTROL('u') : key);
    else if (is_enter(key) && view->path[0])
        save(view);
    else
        edit(view->path, sizeof view->path, key);
}

static void take_table_key(struct top_view *view, int key)
{
    static const char order_keys[TOP_ORDER_COUNT] = {'s', 't', 'n', 'm'};
    const char *order = key <= CHAR_MAX ? memchr(order_keys, key, sizeof order_keys) : NULL;
    if (order)
        view->order = (enum top_order)(order - order_keys);
    else if (key == KEY_DOWN || key == 'j' || key == KEY_UP || key == 'k')
        move_cursor(view, key == KEY_DOWN || key == 'j' ? 1 : -1);
    else if (key == KEY_NPAGE || key == KEY_PPAGE)
        move_cursor(view, (long)top_draw_room() * (key == KEY_NPAGE ? 1 : -1));
    else if (key == KEY_END || key == KEY_HOME)
        move_cursor(view, key == KEY_END ? INT_MAX : -INT_MAX);
    else if (is_enter(key) || key == KEY_RIGHT || key == 'c')
        show_callers(view);
    else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == DELETE)
        go_back(view);
    else if (key == 'a')
        view->since_start = !view->since_start;
    else if (key == 'e')
        view->series = (view->series + 1) % view->live->series.count;
    else if (key == 'p' || key == ' ')
        (view->frozen.count ? thaw : freeze)(view);
    else if (key == '/' || key == 'w')
        view->prompt = key == '/' ? PROMPT_FILTER : PROMPT_SAVE;
    else if (key == 'o' && view->output_fd >= 0)
        view->page = PAGE_OUTPUT;
    else if (key == '?' || key == 'h')
        view->page = PAGE_HELP;
}

static void take_key(struct top_view *view, int key)
{
    view->message[0] = '\0';
    if (key == CONTROL('l'))
        clearok(curscr, true);
    else if (view->prompt != PROMPT_NONE)
        take_prompt_key(view, key);
    else if (key == 'q')
        __atomic_store_n(&view->live->quit, true, __ATOMIC_RELAXED);
    else if (view->page != PAGE_TABLE)
        view->page = PAGE_TABLE;
    else
        take_table_key(view, key);
    __atomic_store_n(&view->live->held, view->frozen.count || view->prompt == PROMPT_SAVE,
                     __ATOMIC_RELAXED);
}

void top_view_run(struct top_live *live, int output_fd)
{
    struct top_view view = {.live = live, .output_fd = output_fd, .path = RT_DEFAULT_RECORDING};
    for (int timeout_ms = 0; !__atomic_load_n(&live->closing, __ATOMIC_RELAXED);) {
        const enum terminal_state state = terminal_wait(timeout_ms);
        if (state == TERMINAL_GONE) {
            __atomic_store_n(&live->quit, true, __ATOMIC_RELAXED);
            break;
        }
        /* The first rows should not be long in coming. */
        timeout_ms = view.progress.duration_ns < RT_SECOND ? REFRESH_MS / 5 : REFRESH_MS;
        if (state == TERMINAL_AWAY)
            continue;
        /* A key acts on the rows that were on the screen when it was pressed. */
        for (int key; (key = getch()) != ERR; update_rows(&view))
            if (key != KEY_RESIZE)
                take_key(&view, key);
        update_rows(&view);
        top_draw(&view);
    }
    thaw(&view);
    rt_vector_free(&view.levels_before);
    rt_vector_free(&view.rows.rows);
}
