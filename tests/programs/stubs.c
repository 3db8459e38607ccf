/* Calls two tiny functions of libc through their stubs, which so get a good part of the time. */
#include <stdlib.h>

#include "spin.h"

/* With its address taken, a function's stub is in .plt.got, where the linker has that. */
long (*volatile taken)(long);

OWN_FRAME int main(void)
{
    taken = labs;
    int sum = 0;
    for (const long end = thread_microseconds() + 60000; thread_microseconds() < end;) {
        for (int i = 0; i < 100000; i++)
            sum |= abs(i);
        for (int i = 0; i < 100000; i++)
            sum |= (int)labs(i);
    }
    return sum == 0;
}
