package shop;

/** Split SECONDS: three methods that take 50, 30 and 20% of the time. */
public final class Split {
    static long size = 997;

    static long total(long x) {
        return spin(x, 5 * size);
    }

    static long tax(long x) {
        return spin(x, 3 * size);
    }

    static long ship(long x) {
        return spin(x, 2 * size);
    }

    /**
     * Each caller gets its own copy. All are equally fast, however they are aligned, only if a
     * round waits for a long chain of products.
     */
    static long spin(long x, long rounds) {
        for (; rounds != 0; rounds--) {
            x = x * x;
            x = x * x * x + 1;
        }
        return x;
    }

    static void checkOut() {
        for (int i = 0; i < 100; i++) {
            size = 200 + size * 75 % 251; // Rounds of one length could keep step with the ticks.
            Workload.sink = ship(tax(total(Workload.sink)));
        }
    }

    static void work(long end) {
        while (Workload.isBefore(end)) {
            checkOut();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Workload.warmUp(Split::checkOut);
        work(Workload.after(arguments[0]));
    }
}
