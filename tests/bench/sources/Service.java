import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;

/** Service PORT: as service.py. */
public final class Service {
    private static final Pattern ORDER = Pattern.compile("(\\w+)=(\\d+)");

    record Order(String name, int price) {
    }

    static String dearest(int count) {
        String text = IntStream.range(0, count)
                .mapToObj(number -> "item" + number + "=" + ThreadLocalRandom.current().nextInt(1000))
                .collect(Collectors.joining(" "));
        return ORDER.matcher(text).results()
                .map(found -> new Order(found.group(1), Integer.parseInt(found.group(2))))
                .sorted(Comparator.comparingInt(Order::price).reversed())
                .limit(count / 2)
                .map(order -> String.format("{\"name\":\"%s\",\"price\":%d}", order.name, order.price))
                .collect(Collectors.joining(",", "[", "]"));
    }

    static void answer(HttpExchange exchange) throws IOException {
        int count = Integer.parseInt(exchange.getRequestURI().getQuery().split("=")[1]);
        exchange.sendResponseHeaders(200, 0);
        try (OutputStream body = new GZIPOutputStream(exchange.getResponseBody())) {
            body.write(dearest(count).getBytes(StandardCharsets.UTF_8));
        }
    }

    public static void main(String[] arguments) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(
                new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
        server.createContext("/orders", Service::answer);
        server.setExecutor(Executors.newFixedThreadPool(2));
        server.start();
    }
}
