package shop;

/** Relay: after the gate one thread works briefly and exits. A second then warms up. */
public final class Relay {
    interface Leg {
        void run() throws Exception;
    }

    static void step() {
        Workload.sink = Workload.spin(Workload.sink, 100000);
    }

    static void work(long end) {
        while (Workload.isBefore(end)) {
            step();
        }
    }

    static Thread runner(String name, Leg leg) {
        return new Thread(() -> {
            try {
                leg.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
    }

    public static void main(String[] arguments) {
        Thread first = runner("relay-first", () -> {
            Thread.sleep(100);
            Workload.gate();
            work(Workload.after("0.05"));
        });
        first.start();
        runner("relay-second", () -> {
            first.join();
            Workload.gate();
            Workload.warmUp(Relay::step);
            work(Workload.after("0.3"));
        }).start();
    }
}
