/* Spends 60%, 30% and 10% of one CPU second in three functions. */
#include "spin.h"

static OWN_FRAME void sixty(void)
{
    spin(600);
}

static OWN_FRAME void thirty(void)
{
    spin(300);
}

static OWN_FRAME void ten(void)
{
    spin(100);
}

static OWN_FRAME void outer(void)
{
    sixty();
    thirty();
}

OWN_FRAME int main(void)
{
    outer();
    ten();
    return 0;
}
