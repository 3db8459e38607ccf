/* Usage: steady FOLDER FILES. Calls getppid until the folder has that many files, and says how
 * often. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

static long files_in(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        exit(1);
    long count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static OWN_FRAME void knock(void)
{
    getppid();
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long calls = 0;
    for (; files_in(argv[1]) < strtol(argv[2], NULL, 10); calls++) {
        knock();
        usleep(200);
    }
    printf("%ld\n", calls);
    return 0;
}
