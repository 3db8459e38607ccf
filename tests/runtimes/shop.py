"""Spends its time in main, checkout and Cart.total."""

import time


class Cart:
    def total(self, count):
        result = 0
        for price in range(count):
            result += price % 7
        return result


def checkout(cart):
    return cart.total(20000) + 1


def main():
    while time.process_time() < 2:
        checkout(Cart())


main()
