package shop;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Virtual SECONDS: virtual threads that yield often, 12 calls deep. It needs JDK 21. */
public final class Virtual {
    static void crunch(long end) {
        while (System.nanoTime() < end) {
            Workload.sink = Workload.spin(Workload.sink, 100000);
            Thread.yield();
        }
    }

    static void descend(int depth, long end) {
        if (depth == 1) {
            crunch(end);
        } else {
            descend(depth - 1, end);
        }
    }

    static void serve(long end) {
        descend(12, end);
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService threads = (ExecutorService)
            Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        Workload.warmUp(() -> Workload.spin(Workload.sink, 1000));
        long end = System.nanoTime() + (long) (1e9 * Double.parseDouble(arguments[0]));
        for (int i = 0; i < 8; i++) {
            threads.execute(() -> serve(end));
        }
        threads.shutdown();
        while (!threads.awaitTermination(100, TimeUnit.MILLISECONDS)) {
            System.gc();
        }
    }
}
