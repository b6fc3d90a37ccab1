package shop;

/** Recursion DEPTH SECONDS: two methods call each other, and the last one spins. */
public final class Recursion {
    static long bottom() {
        return Workload.spin(Workload.sink, 200000);
    }

    static long ping(int depth) {
        return depth == 1 ? bottom() : pong(depth - 1) + 1;
    }

    static long pong(int depth) {
        return depth == 1 ? bottom() : ping(depth - 1) + 1;
    }

    static void work(int depth, long end) {
        while (Workload.isBefore(end)) {
            Workload.sink = ping(depth);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Workload.warmUp(() -> ping(2));
        work(Integer.parseInt(arguments[0]), Workload.after(arguments[1]));
    }
}
