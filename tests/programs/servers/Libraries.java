import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.netty.util.HashedWheelTimer;
import java.net.InetSocketAddress;
import java.sql.*;
import java.util.*;
import java.util.concurrent.TimeUnit;
import org.apache.zookeeper.*;
import org.apache.zookeeper.server.*;

/** Uses Debian's libraries well and badly. The argument names a method. */
public final class Libraries {
    static final int COUNT = 20_000;

    static final class Quote { final byte[] data = new byte[400]; }

    static final HashedWheelTimer wheel = new HashedWheelTimer();
    static final Map<Integer, Quote> quotes = new HashMap<>();
    static final List<Object> open = new ArrayList<>();
    static Cache<Integer, Quote> cache;
    static Connection database;

    static void fill(CacheBuilder<Object, Object> builder) {
        cache = builder.build();
        for (int i = 0; i < 2 * COUNT; i++)
            cache.put(i, new Quote());
    }

    static void guavaExpiring() {
        fill(CacheBuilder.newBuilder().expireAfterWrite(1, TimeUnit.DAYS));
    }

    static void guavaBounded() {
        fill(CacheBuilder.newBuilder().maximumSize(COUNT));
    }

    static void guavaFilling() {
        fill(CacheBuilder.newBuilder().maximumSize(5 * COUNT));
    }

    static void nettyTimer() {
        for (int i = 0; i < COUNT; i++) {
            Integer key = i;
            Quote quote = new Quote();
            quotes.put(key, quote);
            wheel.newTimeout(timeout -> quotes.remove(key, quote), 1, TimeUnit.DAYS);
        }
    }

    static void h2(String url, int rows) throws Exception {
        database = DriverManager.getConnection(url);
        database.createStatement().execute("create table orders(id int primary key, note varchar)");
        PreparedStatement insert = database.prepareStatement(
            "insert into orders select x, repeat('x', 100) || x from system_range(?1, ?1 + 99)");
        for (int first = 0; first < rows; first += 100) {
            insert.setInt(1, first);
            insert.execute();
        }
        database.createStatement().execute("checkpoint");
        database.createStatement().execute("select max(note) from orders");
    }

    static void h2OnDisk() throws Exception {
        h2("jdbc:h2:./orders", 10 * COUNT);
    }

    static void h2Connections() throws Exception {
        h2("jdbc:h2:mem:orders", 100);
        for (int i = 0; i < COUNT / 4; i++)
            open.add(DriverManager.getConnection("jdbc:h2:mem:orders"));
    }

    static void h2Pool() throws Exception {
        h2("jdbc:h2:./orders", COUNT);
        for (int i = 0; i < 20; i++) {
            Connection pooled = DriverManager.getConnection("jdbc:h2:./orders");
            for (int first = 0; first < 20; first++)
                pooled.createStatement().execute("select note || id from orders where id between " +
                                                 first + " and 400");
            open.add(pooled);
        }
    }

    static void zooKeeper(boolean deletes) throws Exception {
        System.setProperty("zookeeper.forceSync", "no");
        java.io.File folder = new java.io.File(".");
        ServerCnxnFactory server =
            ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 10);
        server.startup(new ZooKeeperServer(folder, folder, 2000));
        ZooKeeper client = new ZooKeeper("127.0.0.1:" + server.getLocalPort(), 40_000, null);
        client.create("/locks", null, ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
        for (int i = 0; i < COUNT / 100; i++) {
            List<Op> batch = new ArrayList<>();
            for (int j = 0; j < 100; j++) {
                batch.add(Op.create("/locks/" + i + "-" + j, new byte[100],
                                    ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT));
                if (deletes)
                    batch.add(Op.delete("/locks/" + i + "-" + j, -1));
            }
            client.multi(batch);
        }
        // The server keeps its latest 500 requests.
        for (int i = 0; i < 500; i++)
            client.setData("/", new byte[5000], -1);
    }

    static void zooKeeperNodes() throws Exception {
        zooKeeper(false);
    }

    static void zooKeeperTidy() throws Exception {
        zooKeeper(true);
    }

    public static void main(String[] arguments) throws Exception {
        Libraries.class.getDeclaredMethod(arguments[0]).invoke(null);
        System.out.println("waiting");
        System.in.read();
    }
}
