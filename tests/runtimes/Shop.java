/** Spends its time in main, checkout and total. With an argument, it never ends. */
public final class Shop {
    static volatile long sum;

    static long total(int count) {
        long result = 0;
        for (int price = 0; price < count; price++) {
            result += price % 7;
        }
        return result;
    }

    static long checkout() {
        return total(2000) + 1;
    }

    public static void main(String[] arguments) {
        System.out.println("running");
        for (long i = 0; i < 1500000 || arguments.length > 0; i++) {
            sum += checkout();
        }
    }
}
