package shop;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** What the Java workloads share. They run on every JDK from 8. */
final class Workload {
    private static final boolean IS_GATED = System.getenv("WORKLOAD_GATED") != null;
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    static volatile long sink;

    private Workload() {
    }

    /** Under WORKLOAD_GATED, says "ready" and waits for a line, as in workload.h. */
    static void gate() throws IOException {
        if (IS_GATED) {
            System.out.println("ready");
            System.in.read();
        }
    }

    /** Keeps working until the test has seen that the profiler knows this JVM. */
    static void warmUp(Runnable work) throws IOException {
        if (IS_GATED) {
            System.out.println("ready");
            while (System.in.available() == 0) {
                work.run();
            }
            System.in.read();
        }
    }

    /** The CPU time of this thread when it will have used so much more. */
    static long after(String seconds) {
        return THREADS.getCurrentThreadCpuTime() + (long) (1e9 * Double.parseDouble(seconds));
    }

    static boolean isBefore(long end) {
        return THREADS.getCurrentThreadCpuTime() < end;
    }

    /** Small enough for each compiler to inline. Its loop is not counted, so it has a safepoint. */
    static long spin(long x, long rounds) {
        for (; rounds != 0; rounds--) {
            x = x * x + 1;
        }
        return x;
    }
}
