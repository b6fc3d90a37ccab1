package shop;

/** ThroughC LIBRARY SECONDS: Java calls C, which spins and calls Java, which spins. */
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
        work(Workload.after(arguments[1]));
    }
}
