#include "event/pmu.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "event/cpus.h"
#include "event/generic.h"

/* Gives 1 for a file that was read, 0 if there is none, or an error that says nothing about that.
 */
static int presence(int result, struct ringtail_error *error)
{
    if (rt_is_shortage(result) || result == -EIO)
        return rt_fail(error, result, "cannot read " RT_PMU_FOLDER ": %s", rt_strerror(result));
    return result == 0;
}

/* Reads a PMU's file, "FOLDER/NAME" or "NAME". Gives what presence() does. */
static int read_file(const char *pmu, const char *folder, const char *name, char **text,
                     struct ringtail_error *error)
{
    return presence(rt_file_read(text, RT_PMU_FOLDER "/%s/%s%s", pmu, folder, name), error);
}

/* The index in rt_attr.words of a config field, or 0. */
static size_t config_word(const char *name)
{
    static const struct {
        const char *name;
        size_t index;
    } words[] = {
        {"config", RT_ATTR_CONFIG},   {"config1", RT_ATTR_CONFIG1}, {"config2", RT_ATTR_CONFIG2},
        {"config3", RT_ATTR_CONFIG3}, {"config4", RT_ATTR_CONFIG4},
    };
    for (size_t i = 0; i < RT_COUNT(words); i++)
        if (rt_equal(name, words[i].name))
            return words[i].index;
    return 0;
}

/* `format` is as in sysfs, "config:0-7,32-35": the value's bits fill those, lowest first. */
static int apply_format(char *format, const char *term, uint64_t value, struct rt_spec *spec,
                        struct ringtail_error *error)
{
    RT_SCOPED_VECTOR rt_ints bits = {0};
    size_t index = config_word(strsep(&format, ":"));
    int parsed = index && format ? rt_cpus_parse(format, &bits, NULL) : -EINVAL;
    if (parsed == -ENOMEM)
        return rt_fail_memory(error);
    if (parsed < 0 || bits.items[bits.count - 1] > 63)
        return rt_fail(error, -EOPNOTSUPP, "sysfs gives the term '%s' a format that is unknown",
                       term);
    if (bits.count < 64 && value >> bits.count)
        return rt_fail(error, -EINVAL, "the term '%s' of '%s' has room for only %zu bits", term,
                       spec->name, bits.count);
    uint64_t *word = &spec->attr.words[index];
    rt_vector_each(bit, &bits) {
        *word = (*word & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
        value >>= 1;
    }
    return 0;
}

/* Gives 1 if the term was applied, and 0 if it is unknown. `text` is NULL for a bare term. */
static int apply_term(const char *pmu, const char *term, const char *text, struct rt_spec *spec,
                      struct ringtail_error *error)
{
    if (text && rt_equal(term, "name")) {
        free(spec->label);
        spec->label = strdup(text);
        return spec->label ? 1 : rt_fail_memory(error);
    }
    uint64_t value = 1;
    if (text && !rt_parse_number(text, &value))
        return rt_fail(error, -EINVAL, "the term '%s' of '%s' needs a number, not '%s'", term,
                       spec->name, text);
    size_t index = config_word(term);
    if (index) {
        spec->attr.words[index] = value;
        return 1;
    }
    if (rt_equal(term, "period") || rt_equal(term, "freq")) {
        spec->attr.fields.freq = value && rt_equal(term, "freq");
        spec->attr.fields.sample_period = value;
        return 1;
    }
    RT_SCOPED_FREE char *format = NULL;
    int found = pmu ? read_file(pmu, "format/", term, &format, error) : 0;
    if (found <= 0)
        return found;
    RT_TRY(apply_format(format, term, value, spec, error));
    return 1;
}

static int fail_term(const char *term, const struct rt_spec *spec, struct ringtail_error *error)
{
    return rt_fail(error, -ENOENT, "'%s' is not a term or an event of its PMU, in '%s'", term,
                   spec->name);
}

static bool has_term(const char *name, const char *term)
{
    for (const char *at = name; (at = strpbrk(at, "/,")); at++) {
        const char *rest = rt_after(at + 1, term);
        if (rest && *rest && strchr("=,/", *rest))
            return true;
    }
    return false;
}

/* Gives 1 if the PMU has the alias, and 0 if not. An alias holds terms, never other aliases. */
static int apply_alias(const char *pmu, const char *alias, struct rt_spec *spec,
                       struct ringtail_error *error)
{
    RT_SCOPED_FREE char *terms = NULL;
    /* Files with a dot, such as "energy.unit", describe an alias and are none. */
    int found = strchr(alias, '.') ? 0 : read_file(pmu, "events/", alias, &terms, error);
    if (found <= 0)
        return found;
    for (char *rest = terms, *value; (value = strsep(&rest, ","));) {
        const char *term = strsep(&value, "=");
        /* A "?" is a parameter, which the user's own terms fill in. */
        if (value && rt_equal(value, "?")) {
            if (!has_term(spec->name, term))
                return rt_fail(error, -EINVAL, "'%s' needs a value for '%s', as in %s/%s,%s=1/",
                               alias, term, pmu, alias, term);
            continue;
        }
        int applied = apply_term(pmu, term, value, spec, error);
        if (applied <= 0)
            return applied < 0 ? applied : fail_term(term, spec, error);
    }
    return 1;
}

/* "cpu/cycles/" and "cpu/r1a8/" work on any core PMU, with or without such an alias. */
static bool apply_generic(const char *term, struct rt_spec *spec)
{
    struct perf_event_attr *attr = &spec->attr.fields;
    struct perf_event_attr generic = {0};
    if (!rt_generic_find(term, &generic) || generic.type == PERF_TYPE_SOFTWARE)
        return false;
    attr->config = generic.config;
    if (generic.type != PERF_TYPE_RAW) {
        if (attr->type != PERF_TYPE_RAW)
            attr->config |= (uint64_t)attr->type << 32;
        attr->type = generic.type;
    }
    return true;
}

static int select_pmu(const char *pmu, struct rt_spec *spec, struct ringtail_error *error)
{
    RT_SCOPED_FREE char *type = NULL;
    RT_SCOPED_FREE char *cpus = NULL;
    uint64_t number;
    RT_TRY(read_file(pmu, "", "type", &type, error));
    if (!type || !rt_parse_number(type, &number))
        return rt_fail(error, -ENOENT, "there is no PMU called '%s'", pmu);
    spec->attr.fields.type = (uint32_t)number;
    /* A PMU outside the cores has "cpumask"; one for a kind of core has "cpus". */
    RT_TRY(read_file(pmu, "", "cpumask", &cpus, error));
    if (cpus)
        spec->cpu_wide = true;
    else
        RT_TRY(read_file(pmu, "", "cpus", &cpus, error));
    return cpus && *cpus ? rt_cpus_parse(cpus, &spec->cpus, error) : 0;
}

int rt_pmu_exists(const char *pmu, struct ringtail_error *error)
{
    RT_SCOPED_FREE char *type = NULL;
    return read_file(pmu, "", "type", &type, error);
}

int rt_pmu_apply(const char *pmu, char *terms, struct rt_spec *spec, struct ringtail_error *error)
{
    if (pmu)
        RT_TRY(select_pmu(pmu, spec, error));
    for (char *rest = *terms ? terms : NULL, *value; (value = strsep(&rest, ","));) {
        const char *term = strsep(&value, "=");
        int applied = apply_term(pmu, term, value, spec, error);
        if (applied == 0 && pmu && !value)
            applied = apply_alias(pmu, term, spec, error);
        if (applied == 0 && pmu && !value)
            applied = apply_generic(term, spec);
        if (applied <= 0)
            return applied < 0 ? applied : fail_term(term, spec, error);
    }
    return 0;
}

int rt_pmu_apply_alias(const char *alias, char **pmu, struct rt_spec *spec,
                       struct ringtail_error *error)
{
    RT_SCOPED(rt_names_free) rt_names pmus = {0};
    RT_TRY(presence(rt_folder_names(AT_FDCWD, RT_PMU_FOLDER, &pmus), error));
    RT_SCOPED_FREE char *found = NULL;
    rt_vector_each(name, &pmus) {
        int applied = apply_alias(*name, alias, spec, error);
        RT_TRY(applied);
        if (applied && found) {
            rt_error_set(error, -EINVAL, "both %s and %s have an event '%s'", found, *name, alias);
            rt_error_remedy(error, "Name the PMU, as in %s/%s/.", found, alias);
            return -EINVAL;
        }
        if (applied)
            found = RT_TAKE(*name);
    }
    if (!found)
        return 0;
    RT_TRY(select_pmu(found, spec, error));
    *pmu = RT_TAKE(found);
    return 1;
}
