import java.io.*;
import java.nio.file.*;
import java.util.*;
import org.apache.thrift.TConfiguration;
import org.apache.thrift.protocol.*;
import org.apache.thrift.transport.*;

/** `write PROTOCOL FILE` takes a line for each item. `sum PROTOCOL FILE` times a group-and-sum. */
public class Orders {
    static TProtocol protocol(String name, TTransport transport) {
        return name.equals("compact") ? new TCompactProtocol(transport) : new TBinaryProtocol(transport);
    }

    static void write(String name, Path file) throws Exception {
        try (var out = new BufferedOutputStream(Files.newOutputStream(file), 1 << 20)) {
            var protocol = protocol(name, new TIOStreamTransport(out));
            var lines = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
            Order order = null;
            for (String line; (line = lines.readLine()) != null; ) {
                var cells = line.split("\t");
                if (order == null || order.id != Long.parseLong(cells[0])) {
                    if (order != null) order.write(protocol);
                    var customer = new Customer(
                        Long.parseLong(cells[2]), cells[3], Double.parseDouble(cells[4]), Double.parseDouble(cells[5]));
                    order = new Order(Long.parseLong(cells[0]), Long.parseLong(cells[1]), customer, new ArrayList<>());
                }
                order.items.add(new Item(cells[6], Long.parseLong(cells[7]), Double.parseDouble(cells[8])));
            }
            order.write(protocol);
        }
    }

    static Map<String, long[]> sum(String name, Path file) throws Exception {
        var limits = new TConfiguration();
        limits.setMaxMessageSize(Integer.MAX_VALUE);
        var transport = new TMemoryInputTransport(limits, Files.readAllBytes(file));
        var protocol = protocol(name, transport);
        var totals = new HashMap<String, long[]>();
        while (transport.getBytesRemainingInBuffer() > 0) {
            var order = new Order();
            order.read(protocol);
            totals.computeIfAbsent(order.customer.city, city -> new long[1])[0] += order.customer.id;
        }
        return totals;
    }

    public static void main(String[] args) throws Exception {
        var file = Path.of(args[2]);
        if (args[0].equals("write")) {
            write(args[1], file);
            return;
        }
        long best = Long.MAX_VALUE;
        Map<String, long[]> totals = null;
        for (int run = 0; run < 4; run++) {
            long start = System.nanoTime();
            totals = sum(args[1], file);
            best = Math.min(best, System.nanoTime() - start);
        }
        var out = new PrintStream(System.out, true, "UTF-8");
        out.println(best / 1e9);
        totals.forEach((city, total) -> out.println(city + "\t" + total[0]));
    }
}
