package shop;

import java.util.function.LongUnaryOperator;

/**
 * Calls SECONDS: does little but call, so that most samples fall into prologues, epilogues, stubs
 * and adapters. Each method has one caller: outer, middle, an apply() and then leaf.
 */
public final class Calls {
    static final long[] FROM = new long[64];
    static final long[] TO = new long[64];
    static int length = FROM.length;

    static final class First implements LongUnaryOperator {
        @Override
        public long applyAsLong(long x) {
            return leaf(x) + 1;
        }
    }

    static final class Second implements LongUnaryOperator {
        @Override
        public long applyAsLong(long x) {
            return leaf(x) + 2;
        }
    }

    static final LongUnaryOperator[] STEPS = {new First(), new Second(), x -> leaf(x) + 3};

    static long leaf(long x) {
        return x ^ 5;
    }

    static long copy() {
        System.arraycopy(FROM, 0, TO, 0, length);
        return TO[0];
    }

    static long middle(long x) {
        for (LongUnaryOperator step : STEPS) {
            x = step.applyAsLong(x);
        }
        return x;
    }

    static void outer() {
        for (int i = 0; i < 10000; i++) {
            Workload.sink = middle(i) + copy();
        }
    }

    static void work(long end) {
        while (Workload.isBefore(end)) {
            outer();
        }
    }

    public static void main(String[] arguments) throws Exception {
        Workload.warmUp(Calls::outer);
        work(Workload.after(arguments[0]));
    }
}
