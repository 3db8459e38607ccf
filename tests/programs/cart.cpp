// Mangled names: C++, and one symbol of each of Rust's two schemes.
#include "spin.h"

namespace shop
{
template <typename T> struct Cart {
    OWN_FRAME void total(T milliseconds, const char *)
    {
        spin(milliseconds);
    }
};
} // namespace shop

void legacy() __asm__("_ZN4core3fmt5write17h0123456789abcdefE");
void modern() __asm__("_RNvNtCs1234_7mycrate4shop5total");

OWN_FRAME void legacy()
{
    spin(60);
}

OWN_FRAME void modern()
{
    spin(60);
}

OWN_FRAME int main()
{
    shop::Cart<int>().total(60, "");
    legacy();
    modern();
}
