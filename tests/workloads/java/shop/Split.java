package shop;

/** Split SECONDS: three methods that take 50, 30 and 20% of the time. */
public final class Split {
    static long size = 997;

    static long total(long x) {
        return Workload.spin(x, 5 * size);
    }

    static long tax(long x) {
        return Workload.spin(x, 3 * size);
    }

    static long ship(long x) {
        return Workload.spin(x, 2 * size);
    }

    static void checkOut() {
        for (int i = 0; i < 100; i++) {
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
