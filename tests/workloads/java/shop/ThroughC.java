package shop;

/**
 * ThroughC LIBRARY SECONDS [IDLE]: Java calls C, which spins and calls Java, which spins. With IDLE,
 * it does so in a thread that is started after so many others.
 */
public final class ThroughC {
    static native void down();

    static void back() {
        Workload.sink = Workload.spin(Workload.sink, 100000);
    }

    static void work(long end) {
        while (Workload.isBefore(end)) {
            down();
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        Workload.warmUp(ThroughC::down);
        if (arguments.length == 2) {
            work(Workload.after(arguments[1]));
        } else {
            Parked.main(new String[] {arguments[2]});
            new Thread(() -> work(Workload.after(arguments[1])), "latest").start();
        }
    }
}
