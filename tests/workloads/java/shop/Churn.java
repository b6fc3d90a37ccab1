package shop;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Churn FOLDER SECONDS: loads a class, runs it, and has it unloaded, over and over. The classes
 * differ only in their names: even() always calls a GuestE, and odd() a GuestO.
 */
public final class Churn {
    static final class Loader extends ClassLoader {
        Runnable load(String template, String name) throws ReflectiveOperationException {
            byte[] bytes = template.replace("GuestX00", name).getBytes(StandardCharsets.ISO_8859_1);
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void even(Runnable guest) {
        guest.run();
    }

    static void odd(Runnable guest) {
        guest.run();
    }

    static void work(String template, long end) throws ReflectiveOperationException {
        for (int round = 0; Workload.isBefore(end); round++) {
            String number = Integer.toString(10 + round / 2 % 90);
            if (round % 2 == 0) {
                even(new Loader().load(template, "GuestE" + number));
            } else {
                odd(new Loader().load(template, "GuestO" + number));
            }
            System.gc();
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] template = Files.readAllBytes(Paths.get(arguments[0], "shop/GuestX00.class"));
        Workload.warmUp(new GuestX00());
        work(new String(template, StandardCharsets.ISO_8859_1), Workload.after(arguments[1]));
    }
}
