#include "export/figure.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/macros.h"

struct figure rt_figure_grouped(uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct figure figure = {{0}};
    for (int i = 0, at = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            figure.text[at++] = ',';
        figure.text[at++] = digits[i];
    }
    return figure;
}

/* Three significant digits, or all those before the point. */
static struct figure with_unit(double value, const char *unit)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", value < 9.995 ? 2 : value < 99.95, value,
             unit);
    return figure;
}

struct figure rt_figure_duration(uint64_t ns)
{
    if (ns == 0)
        return (struct figure){"0 ms"};
    if (ns >= RT_SECOND - RT_MILLISECOND / 2)
        return with_unit((double)ns / 1e9, "s");
    return ns >= RT_MILLISECOND - 500 ? with_unit((double)ns / 1e6, "ms")
                                      : with_unit((double)ns / 1e3, "us");
}

struct figure rt_figure_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024) {
        struct figure figure;
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " bytes", bytes);
        return figure;
    }
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < RT_COUNT(units); unit++)
        value /= 1024;
    return with_unit(value, units[unit]);
}

struct figure rt_figure_milliseconds(uint64_t ns)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%06" PRIu64, ns / RT_MILLISECOND,
             ns % RT_MILLISECOND);
    return figure;
}

struct figure rt_figure_share(uint64_t part, uint64_t whole)
{
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part > 0 && percent < 0.05)
        return (struct figure){"<0.1%"};
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f%%",
             part < whole ? RT_MIN(percent, 99.9) : percent);
    return figure;
}
