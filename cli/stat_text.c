/* Counts in the layout of perf stat. */
#include <inttypes.h>
#include <math.h>

#include "export/escape.h"
#include "recorder/setup.h"
#include "stat_output.h"
#include "text.h"

#define NAME_WIDTH 32
#define REMARK_WIDTH 36

/* The figures that a row may be compared with. */
struct table {
    const struct counters *counters;
    bool of_interval;
    uint64_t elapsed_ns;
};

struct remark {
    char text[64];
};

static struct reading reading_of(const struct table *table, const struct counter *counter)
{
    return table->of_interval ? counter->growth : counter_mean(counter);
}

static bool is_hardware(const struct counter *counter, uint64_t config)
{
    return counter->type == PERF_TYPE_HARDWARE && counter->config == config;
}

/* Names end in the same modifiers if they count the same levels, and only then is a ratio true. */
static bool counts_alike(const struct counter *a, const struct counter *b)
{
    return rt_equal(strchrnul(a->name, ':'), strchrnul(b->name, ':'));
}

static double hardware_beside(const struct table *table, const struct counter *counter,
                              uint64_t config)
{
    rt_vector_each(other, &table->counters->all)
        if (is_hardware(other, config) && counts_alike(counter, other))
            return (double)reading_of(table, other).scaled;
    return 0;
}

static double cpu_ns_of(const struct table *table)
{
    rt_vector_each(counter, &table->counters->all)
        if (counter_is_clock(counter))
            return (double)reading_of(table, counter).scaled;
    return 0;
}

static struct remark ratio(double part, double whole, const char *meaning)
{
    struct remark remark = {""};
    if (whole > 0)
        snprintf(remark.text, sizeof remark.text, "# %8.*f%s", meaning[0] == '%' ? 2 : 3,
                 part / whole, meaning);
    return remark;
}

static struct remark rate(double count, double cpu_ns)
{
    const double per_second = cpu_ns > 0 ? count / cpu_ns * 1e9 : 0;
    return per_second >= 1e9   ? ratio(count, cpu_ns, " G/sec")
           : per_second >= 1e6 ? ratio(count * 1e3, cpu_ns, " M/sec")
           : per_second >= 1e3 ? ratio(count * 1e6, cpu_ns, " K/sec")
                               : ratio(count * 1e9, cpu_ns, " /sec");
}

static struct remark remark_on(const struct table *table, const struct counter *counter)
{
    static const struct {
        uint64_t part;
        uint64_t whole;
        double factor;
        const char *meaning;
    } ratios[] = {
        {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, 1, " insn per cycle"},
        {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 100, "% of all branches"},
        {PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES, 100, "% of all cache refs"},
    };
    const double count = (double)reading_of(table, counter).scaled;
    if (counter_is_clock(counter))
        return ratio(count, (double)table->elapsed_ns, " CPUs utilized");
    if (is_hardware(counter, PERF_COUNT_HW_CPU_CYCLES))
        return ratio(count, cpu_ns_of(table), " GHz");
    for (size_t i = 0; i < RT_COUNT(ratios); i++) {
        const double whole = is_hardware(counter, ratios[i].part)
                                 ? hardware_beside(table, counter, ratios[i].whole)
                                 : 0;
        if (whole > 0)
            return ratio(count * ratios[i].factor, whole, ratios[i].meaning);
    }
    return rate(count, cpu_ns_of(table));
}

static void print_count(FILE *file, const struct counter *counter, struct reading reading)
{
    static const char *const missing[] = {
        [COUNTER_NOT_COUNTED] = "<not counted>",
        [COUNTER_NOT_SUPPORTED] = "<not supported>",
        [COUNTER_NOT_PERMITTED] = "<not permitted>",
    };
    const enum counter_status status = counter_status(counter, &reading);
    const uint64_t hundredths = (reading.scaled + 5000) / 10000;
    if (status != COUNTER_COUNTED)
        fprintf(file, "%18s      ", missing[status]);
    else if (counter_is_clock(counter))
        fprintf(file, "%15s.%02" PRIu64 " msec ", grouped(hundredths / 100).text, hundredths % 100);
    else
        fprintf(file, "%18s      ", grouped(reading.scaled).text);
}

/* As perf gives it: the standard error of the mean. */
static double error_of(const struct series *series)
{
    return series_deviation(series) / sqrt((double)series->count);
}

static void print_spread(FILE *file, const struct series *series)
{
    fprintf(file, "  ( +- %5.2f%% )", series->sum ? 100 * error_of(series) / series->mean : 0);
}

static void print_row(FILE *file, const struct table *table, const struct counter *counter)
{
    const struct reading reading = reading_of(table, counter);
    const bool counted = counter_status(counter, &reading) == COUNTER_COUNTED;
    const bool repeated = counted && counter->scaled.count > 1;
    const bool shared = reading.running_ns < reading.enabled_ns;
    const struct remark remark = counted ? remark_on(table, counter) : (struct remark){""};
    print_count(file, counter, reading);
    size_t width = rt_escape_write(file, counter->name, RT_ESCAPE_TERMINAL, SIZE_MAX);
    /* A clock counts the time in the kernel whatever it may see. */
    if (counter->user_only && !counter_is_clock(counter))
        width += (size_t)fprintf(file, ":u");
    if (remark.text[0] || repeated || shared)
        fprintf(file, "%*s %-*s", (int)rt_subtract_or_zero(NAME_WIDTH, width), "",
                repeated || shared ? REMARK_WIDTH : 0, remark.text);
    if (repeated)
        print_spread(file, &counter->scaled);
    if (shared)
        fprintf(file, "  (%s)", as_share(reading.running_ns, reading.enabled_ns).text);
    putc('\n', file);
}

void stat_print_interval(FILE *file, const struct counters *counters, struct interval interval)
{
    const struct table table = {counters, true, interval.elapsed_ns};
    if (interval.first)
        fprintf(file, "#%15s %18s unit events\n", "time", "counts");
    rt_vector_each(counter, &counters->all) {
        fprintf(file, "%6" PRIu64 ".%09" PRIu64 " ", interval.time_ns / RT_SECOND,
                interval.time_ns % RT_SECOND);
        print_row(file, &table, counter);
    }
}

static void print_times(FILE *file, const struct counters *counters)
{
    const struct series *elapsed = &counters->elapsed_ns;
    if (elapsed->count > 1) {
        fprintf(file, "\n%18.6f +- %.6f seconds time elapsed", elapsed->mean / 1e9,
                error_of(elapsed) / 1e9);
        print_spread(file, elapsed);
        fputs("\n\n", file);
    } else {
        fprintf(file, "\n%18.9f seconds time elapsed\n\n", elapsed->mean / 1e9);
    }
    if (counters->user_ns.count)
        fprintf(file, "%18.9f seconds user\n%18.9f seconds sys\n\n", counters->user_ns.mean / 1e9,
                counters->system_ns.mean / 1e9);
}

void stat_print_total(FILE *file, const struct counters *counters, const struct collection *target)
{
    RT_SCOPED_FREE char *description = rt_setup_describe_target(&target->session);
    fputs("\n Performance counter stats for '", file);
    rt_escape_write(file, description ? description : "the target", RT_ESCAPE_TERMINAL, SIZE_MAX);
    if (counters->elapsed_ns.count > 1)
        fprintf(file, "' (%" PRIu64 " runs):\n\n", counters->elapsed_ns.count);
    else
        fputs("':\n\n", file);
    const struct table table = {counters, false, series_mean(&counters->elapsed_ns)};
    rt_vector_each(counter, &counters->all)
        print_row(file, &table, counter);
    print_times(file, counters);
    rt_vector_each(note, &counters->notes) {
        rt_escape_write(file, note->text, RT_ESCAPE_TERMINAL, SIZE_MAX);
        putc('\n', file);
    }
}
