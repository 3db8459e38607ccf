#include "event/pmu.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "event/cpus.h"
#include "event/generic.h"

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
    if (!index || !format || rt_cpus_parse(format, &bits, NULL) < 0 ||
        bits.items[bits.count - 1] > 63)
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
        char *name = strdup(text);
        if (!name)
            return rt_fail_memory(error);
        free(spec->name);
        spec->name = name;
        return 1;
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
    if (!pmu || rt_file_read(&format, RT_PMU_FOLDER "/%s/format/%s", pmu, term) < 0)
        return 0;
    RT_TRY(apply_format(format, term, value, spec, error));
    return 1;
}

static int fail_term(const char *term, const struct rt_spec *spec, struct ringtail_error *error)
{
    return rt_fail(error, -ENOENT, "'%s' is not a term or an event of its PMU, in '%s'", term,
                   spec->name);
}

/* Gives 1 if the PMU has the alias, and 0 if not. An alias holds terms, never other aliases. */
static int apply_alias(const char *pmu, const char *alias, struct rt_spec *spec,
                       struct ringtail_error *error)
{
    RT_SCOPED_FREE char *terms = NULL;
    /* Files with a dot, such as "energy.unit", describe an alias and are none. */
    if (strchr(alias, '.') || rt_file_read(&terms, RT_PMU_FOLDER "/%s/events/%s", pmu, alias) < 0)
        return 0;
    for (char *rest = terms, *value; (value = strsep(&rest, ","));) {
        const char *term = strsep(&value, "=");
        /* A "?" is a parameter, which the user's own terms fill in. */
        if (value && rt_equal(value, "?"))
            continue;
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
    if (rt_file_read(&type, RT_PMU_FOLDER "/%s/type", pmu) < 0 || !rt_parse_number(type, &number))
        return rt_fail(error, -ENOENT, "there is no PMU called '%s'", pmu);
    spec->attr.fields.type = (uint32_t)number;
    /* A PMU outside the cores has "cpumask"; one for a kind of core has "cpus". */
    if (rt_file_read(&cpus, RT_PMU_FOLDER "/%s/cpumask", pmu) == 0)
        spec->cpu_wide = true;
    else
        rt_file_read(&cpus, RT_PMU_FOLDER "/%s/cpus", pmu);
    return cpus && *cpus ? rt_cpus_parse(cpus, &spec->cpus, error) : 0;
}

bool rt_pmu_exists(const char *pmu)
{
    RT_SCOPED_FREE char *type = NULL;
    return rt_file_read(&type, RT_PMU_FOLDER "/%s/type", pmu) == 0;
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

int rt_pmu_apply_alias(const char *alias, struct rt_spec *spec, struct ringtail_error *error)
{
    RT_SCOPED(rt_names_free) rt_names pmus = {0};
    if (rt_folder_names(AT_FDCWD, RT_PMU_FOLDER, &pmus) == -ENOMEM)
        return rt_fail_memory(error);
    const char *found = NULL;
    rt_vector_each(pmu, &pmus) {
        int applied = apply_alias(*pmu, alias, spec, error);
        RT_TRY(applied);
        if (applied && found) {
            rt_error_set(error, -EINVAL, "both %s and %s have an event '%s'", found, *pmu, alias);
            rt_error_remedy(error, "Name the PMU, as in %s/%s/.", found, alias);
            return -EINVAL;
        }
        found = applied ? *pmu : found;
    }
    if (found)
        RT_TRY(select_pmu(found, spec, error));
    return found != NULL;
}
