package shop;

/** What Churn loads under other names. It runs long enough to be compiled. */
public final class GuestX00 implements Runnable {
    static long sink;

    @Override
    public void run() {
        for (int i = 0; i < 3000000; i++) {
            sink = sink * sink + 1;
        }
    }
}
