package shop;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Parked THREADS: they sleep, wait or are parked until the gate opens. */
public final class Parked {
    static void sleep() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    static void await() throws InterruptedException {
        Object lock = new Object();
        synchronized (lock) {
            lock.wait();
        }
    }

    static void park() {
        while (true) {
            LockSupport.park();
        }
    }

    static void rest(int number, CountDownLatch started) {
        started.countDown();
        try {
            if (number % 3 == 0) {
                sleep();
            } else if (number % 3 == 1) {
                await();
            } else {
                park();
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] arguments) throws Exception {
        int count = Integer.parseInt(arguments[0]);
        CountDownLatch started = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            int number = i;
            Thread thread = new Thread(null, () -> rest(number, started), "resting", 256 << 10);
            thread.setDaemon(true);
            thread.start();
        }
        started.await();
        Thread.sleep(100);
        Workload.gate();
    }
}
