/*
 * The program that `make demo` profiles: it makes up a text, and finds its commonest words. It is
 * optimized and has no frame pointers. One function is slower than it should be: find it.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

enum {
    WORDS = 1500000,
    VOCABULARY = 40000,
    BUCKETS = 512,
    WORD_SIZE = 12
};

struct entry {
    struct entry *next;
    unsigned count;
    char word[WORD_SIZE];
};

static char text[WORDS][WORD_SIZE];
static struct entry *buckets[BUCKETS];
static struct entry entries[VOCABULARY];
static size_t entry_count;

static KEEP void write_text(void)
{
    uint64_t state = 1;
    for (size_t i = 0; i < WORDS; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        unsigned rank = (unsigned)(state >> 48) % VOCABULARY;
        snprintf(text[i], WORD_SIZE, "word%u", (unsigned)(state >> 20) % (rank + 1));
    }
}

static KEEP unsigned hash_word(const char *word)
{
    unsigned hash = 0;
    while (*word)
        hash = hash * 31 + (unsigned char)*word++;
    return hash;
}

static KEEP struct entry *search_bucket(struct entry *entry, const char *word)
{
    while (entry && strcmp(entry->word, word) != 0)
        entry = entry->next;
    return entry;
}

static KEEP void count_words(void)
{
    for (size_t i = 0; i < WORDS; i++) {
        struct entry **bucket = &buckets[hash_word(text[i]) % BUCKETS];
        struct entry *entry = search_bucket(*bucket, text[i]);
        if (!entry) {
            entry = &entries[entry_count++];
            memcpy(entry->word, text[i], WORD_SIZE);
            entry->next = *bucket;
            *bucket = entry;
        }
        entry->count++;
    }
}

static int compare_counts(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->word, b->word);
}

static KEEP void print_commonest(void)
{
    qsort(entries, entry_count, sizeof *entries, compare_counts);
    printf("%zu different words; the commonest is %s, %u times\n", entry_count, entries[0].word,
           entries[0].count);
}

int main(void)
{
    write_text();
    count_words();
    print_commonest();
    return 0;
}
