// Inlined C++. gcc gives no linkage name to those that other files cannot see.
#include "spin.h"

#define INLINED inline __attribute__((always_inline))

namespace shop
{
template <typename T> struct Cart {
    INLINED void total(T milliseconds, const char *)
    {
        spin(milliseconds);
    }
};

namespace
{
struct Till {
    void ring(int milliseconds);
};

INLINED void Till::ring(int milliseconds)
{
    Cart<int>().total(milliseconds, "");
}
} // namespace

static INLINED void pay(int milliseconds)
{
    Till().ring(milliseconds);
}

OWN_FRAME void visit(int milliseconds)
{
    [=]() __attribute__((always_inline))
    {
        pay(milliseconds);
    }
    ();
}
} // namespace shop

OWN_FRAME int main()
{
    shop::visit(150);
}
