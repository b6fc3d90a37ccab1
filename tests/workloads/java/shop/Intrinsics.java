package shop;

/**
 * Intrinsics SECONDS: runs what the compilers have code of their own for, which moves the stack
 * pointer within a method, or has a frame that nothing describes.
 */
public final class Intrinsics {
    static final String[] NAMES = new String[500];

    static long compare() {
        long sum = 0;
        for (int i = 1; i < NAMES.length; i++) {
            sum += NAMES[i].compareTo(NAMES[i - 1]) + NAMES[i].indexOf(NAMES[i % 9]);
        }
        return sum;
    }

    static long divide() {
        double sum = 0;
        for (int i = 1; i < NAMES.length; i++) {
            sum += i * 1.7 % 3.3;
        }
        return (long) sum;
    }

    static void round() {
        for (int i = 0; i < 20; i++) {
            Workload.sink = compare() + divide();
        }
    }

    static void work(long end) {
        while (Workload.isBefore(end)) {
            round();
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < NAMES.length; i++) {
            NAMES[i] = "customer" + i;
        }
        Workload.warmUp(Intrinsics::round);
        work(Workload.after(arguments[0]));
    }
}
