// Orders a phone and confirms it: java Order.java http|fcall BUYER ORDER_ID
//
// It needs only the JDK. In a service, use your JSON library in place of quote
// and field, and your Redis client's fcall in place of the socket.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

public class Order {
    static final String SALE = "example";
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    record Answer(String state, boolean replayed) {}

    /** A definite no, such as sold_out. */
    static class Refused extends Exception {
        Refused(String code) {
            super(code);
        }
    }

    /** An IOException means that there is no answer yet. The call may have taken effect. */
    interface Call {
        Answer run() throws Refused, IOException, InterruptedException;
    }

    public static void main(String[] args) throws InterruptedException {
        if (args.length != 3 || !List.of("http", "fcall").contains(args[0])) {
            fail("usage: java Order.java http|fcall BUYER ORDER_ID");
        }
        String buyer = args[1], id = args[2];
        // The buyer pays between the order and the confirm.
        if (args[0].equals("http")) {
            String key = "\"buyer\":" + quote(buyer) + ",\"id\":" + quote(id);
            settle("order", () -> overHttp("orders", "{" + key + ",\"lines\":[{\"sku\":\"phone\",\"quantity\":1}]}"));
            settle("confirm", () -> overHttp("orders/confirm", "{" + key + "}"));
        } else {
            settle("order", () -> overFcall("order", buyer, id, "item", "phone", "1"));
            settle("confirm", () -> overFcall("confirm", buyer, id));
        }
    }

    /** Repeats the very same call until it has an answer. Its id makes that safe. */
    static void settle(String what, Call call) throws InterruptedException {
        for (int attempt = 0; attempt < 6; attempt++) {
            try {
                Answer answer = call.run();
                System.out.println(what + ": " + answer.state() + (answer.replayed() ? " (replayed)" : ""));
                return;
            } catch (Refused refusal) {
                fail(what + " refused: " + refusal.getMessage());
            } catch (IOException error) {
                System.err.println(what + ": trying again after: " + error);
                Thread.sleep(100L << attempt);
            }
        }
        fail(what + ": the outcome is unknown; run this again with the same id");
    }

    static Answer overHttp(String path, String body) throws Refused, IOException, InterruptedException {
        URI uri = URI.create(setting("STOCKADE_URL", "http://127.0.0.1:8080") + "/v1/sales/" + SALE + "/" + path);
        HttpRequest request = HttpRequest.newBuilder(uri)
                .header("Content-Type", "application/json")
                .header("Authorization", "Bearer " + setting("STOCKADE_TOKEN", ""))
                .timeout(Duration.ofSeconds(20))
                .POST(HttpRequest.BodyPublishers.ofString(body))
                .build();
        HttpResponse<String> response = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() >= 500) { // from Stockade, or from a proxy in front of it
            throw new IOException(response.body());
        }
        if (response.statusCode() != 200) {
            throw new Refused(field(response.body(), "code"));
        }
        return new Answer(field(response.body(), "state"), field(response.body(), "replayed").equals("true"));
    }

    static Answer overFcall(String function, String... args) throws Refused, IOException {
        List<String> command = new ArrayList<>(List.of("FCALL", "stockade_v1_sale_" + function, "1", "stockade:sale:{" + SALE + "}"));
        command.addAll(List.of(args));
        List<String> reply = callRedis(command);
        return switch (reply.get(0)) {
            case "ok" -> new Answer(reply.get(1), reply.get(2).equals("1"));
            case "unavailable" -> throw new IOException(reply.get(1));
            default -> throw new Refused(reply.get(0));
        };
    }

    /** Sends a command whose reply is a flat array with no line breaks in it, as the functions' are. */
    static List<String> callRedis(List<String> command) throws IOException {
        URI url = URI.create(setting("STOCKADE_REDIS", "redis://127.0.0.1:6379"));
        StringBuilder request = new StringBuilder("*" + command.size() + "\r\n");
        command.forEach(word -> request.append("$" + word.getBytes(UTF_8).length + "\r\n" + word + "\r\n"));
        try (Socket socket = new Socket(url.getHost(), url.getPort() < 0 ? 6379 : url.getPort())) {
            socket.setSoTimeout(5000);
            socket.getOutputStream().write(request.toString().getBytes(UTF_8));
            BufferedReader reader = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
            String head = readLine(reader);
            if (!head.startsWith("*")) {
                throw new IOException(head.substring(1));
            }
            List<String> values = new ArrayList<>();
            while (values.size() < Integer.parseInt(head.substring(1))) {
                String line = readLine(reader);
                values.add(line.startsWith("$") ? readLine(reader) : line.substring(1));
            }
            return values;
        }
    }

    static String readLine(BufferedReader reader) throws IOException {
        String line = reader.readLine();
        if (line == null) {
            throw new EOFException("Redis closed the connection");
        }
        return line;
    }

    static String quote(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    }

    static String field(String json, String name) {
        Matcher value = Pattern.compile("[{,]\"" + name + "\":\"?(\\w+)").matcher(json);
        return value.find() ? value.group(1) : json;
    }

    static String setting(String name, String fallback) {
        return System.getenv().getOrDefault(name, fallback);
    }

    static void fail(String message) {
        System.err.println(message);
        System.exit(1);
    }
}
