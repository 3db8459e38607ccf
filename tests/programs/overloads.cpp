// Functions to find by name. Each is called a different number of times.
#include "spin.h"

static volatile int sink;

namespace shop
{
template <typename T> struct Basket {
    OWN_FRAME void add(T value)
    {
        sink = value;
    }
};

OWN_FRAME void pay(int amount)
{
    sink = amount + 1;
}

OWN_FRAME void pay(double amount)
{
    sink = static_cast<int>(amount) + 2;
}
} // namespace shop

int main()
{
    shop::Basket<int> basket;
    for (int i = 0; i < 7; i++)
        basket.add(sink);
    for (int i = 0; i < 3; i++)
        shop::pay(sink);
    shop::pay(sink * 1.5);
}
