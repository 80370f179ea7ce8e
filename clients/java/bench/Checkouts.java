import com.zaxxer.hikari.HikariDataSource;
import io.github.stockadego.client.Order;
import io.github.stockadego.client.OrderRequest;
import io.github.stockadego.client.Sale;
import io.github.stockadego.client.Stockade;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import javax.sql.DataSource;

/** Checkouts from threads. bench/client_languages.go runs this, and describes its input and output. */
public final class Checkouts {
  private record Checkout(String buyer, String id, String finalState, long debit, String[] skus, long[] quantities) {
    static Checkout parse(String line) {
      String[] words = line.split(" ");
      String[] skus = new String[(words.length - 4) / 2];
      long[] quantities = new long[skus.length];
      for (int i = 0; i < skus.length; i++) {
        skus[i] = words[4 + 2 * i];
        quantities[i] = Long.parseLong(words[5 + 2 * i]);
      }
      return new Checkout(words[0], words[1], words[2], Long.parseLong(words[3]), skus, quantities);
    }
  }

  private interface Store {
    /** Returns whether both steps took effect. */
    boolean checkOut(Checkout checkout) throws SQLException;
  }

  private Checkouts() {}

  private static Store onStockade(String url, String token, String name) {
    Sale sale = Stockade.builder(url).token(token).build().sale(name);
    return c -> {
      OrderRequest request = new OrderRequest(c.buyer(), c.id());
      for (int i = 0; i < c.skus().length; i++) {
        request.line(c.skus()[i], c.quantities()[i]);
      }
      Order held = sale.order(c.debit() > 0 ? request.debit("wallet", c.debit()) : request);
      boolean pays = c.finalState().equals("sold");
      Order settled = pays ? sale.confirm(c.buyer(), c.id()) : sale.cancel(c.buyer(), c.id());
      boolean asAsked = held.state() == Order.State.HELD && settled.state() == (pays ? Order.State.SOLD : Order.State.CANCELLED);
      return asAsked && !held.replayed() && !settled.replayed();
    };
  }

  private static Store onPostgres(String database, int poolSize) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl("jdbc:postgresql://" + database + "?user=postgres&sslmode=disable");
    pool.setMaximumPoolSize(poolSize);
    String place = "SELECT place(?, ?, ?, ?, ?, interval '15 minutes')";
    return c -> call(pool, place, c.buyer(), c.id(), c.skus(), c.quantities(), c.debit())
        && call(pool, "SELECT settle(?, ?, ?)", c.buyer(), c.id(), c.finalState());
  }

  private static boolean call(DataSource pool, String sql, Object... args) throws SQLException {
    try (Connection connection = pool.getConnection(); PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < args.length; i++) {
        statement.setObject(i + 1, args[i]);
      }
      try (ResultSet result = statement.executeQuery()) {
        return result.next() && result.getBoolean(1);
      }
    }
  }

  /** Runs the benchmark. */
  public static void main(String[] args) throws Exception {
    int callers = Integer.parseInt(args[0]);
    Store store = args[3].equals("stockade")
        ? onStockade(args[4], args[5], args[6])
        : onPostgres(args[4], Integer.parseInt(args[5]));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
    long starts = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(Long.parseLong(args[1]));
    long ends = starts + TimeUnit.MILLISECONDS.toNanos(Long.parseLong(args[2]));
    LongAdder finished = new LongAdder();

    Callable<List<Long>> caller = () -> {
      List<Long> latencies = new ArrayList<>();
      for (long began = System.nanoTime(); began < ends; began = System.nanoTime()) {
        String line = input.readLine();
        if (!store.checkOut(Checkout.parse(line))) {
          throw new IllegalStateException("a step of " + line + " took no effect");
        }
        finished.increment();
        long ended = System.nanoTime();
        if (ended >= starts && ended < ends) {
          latencies.add(ended - began);
        }
      }
      return latencies;
    };
    ExecutorService threads = Executors.newFixedThreadPool(callers);
    List<Long> latencies = new ArrayList<>();
    try {
      for (Future<List<Long>> each : threads.invokeAll(Collections.nCopies(callers, caller))) {
        latencies.addAll(each.get());
      }
    } finally {
      threads.shutdown();
    }
    System.out.println("{\"finished\":" + finished + ",\"latencies_ns\":" + latencies + "}");
  }
}
