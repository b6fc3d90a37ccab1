package shop;

/** Counted SECONDS: spends its time in a counted loop, which is followed by a brief call. */
public final class Counted {
    static int size = 5000;

    static long count(long x) {
        for (int i = 0; i < size; i++) {
            x += x * 31 + i ^ x >> 3;
        }
        return x;
    }

    static void store(long x) {
        Workload.sink = x;
    }

    static void sibling(long x) {
        store(x);
    }

    static void round() {
        sibling(count(Workload.sink));
    }

    static void work(long end) {
        while (Workload.isBefore(end)) {
            for (int i = 0; i < 100; i++) {
                round();
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        Workload.warmUp(Counted::round);
        work(Workload.after(arguments[0]));
    }
}
