package shop;

import java.util.concurrent.locks.ReentrantLock;

/** Queued SECONDS: refresh() sleeps while it holds a lock, for which three others queue up. */
public final class Queued {
    private static final ReentrantLock LOCK = new ReentrantLock();

    static void nap(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void refresh() {
        LOCK.lock();
        nap(100);
        LOCK.unlock();
    }

    static void serve() {
        LOCK.lock();
        Workload.sink++;
        LOCK.unlock();
    }

    public static void main(String[] arguments) throws Exception {
        Workload.warmUp(() -> nap(1));
        for (Runnable step : new Runnable[] {
                Queued::refresh, Queued::serve, Queued::serve, Queued::serve}) {
            Thread thread = new Thread(() -> {
                while (true) {
                    step.run();
                    nap(10);
                }
            });
            thread.setDaemon(true);
            thread.start();
        }
        nap((long) (1000 * Double.parseDouble(arguments[0])));
    }
}
