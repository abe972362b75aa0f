import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/** An in-memory H2 database that runs a round of transactions for each byte on stdin. */
public final class Queries {
    private static final int ROWS = 20000, CUSTOMERS = 1000, TRANSACTIONS = 8000;
    private static final Random random = new Random(1);
    private static PreparedStatement store, total;

    /** A class of its own, since vmctop refuses to probe one whose loop is running. */
    private static final class Transaction {
        static void run(int id) throws SQLException {
            int customer = id % CUSTOMERS;
            store.setInt(1, id);
            store.setInt(2, customer);
            store.setInt(3, random.nextInt(100));
            store.setString(4, Long.toString(random.nextLong()).repeat(10));
            store.execute();
            total.setInt(1, customer);
            try (ResultSet sum = total.executeQuery()) {
                sum.next();
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (Connection database = DriverManager.getConnection("jdbc:h2:mem:orders");
             Statement setup = database.createStatement()) {
            setup.execute(
                "create table orders(id int primary key, customer int, price int, note varchar)");
            setup.execute("create index on orders(customer)");
            store = database.prepareStatement("merge into orders values(?, ?, ?, ?)");
            total = database.prepareStatement("select sum(price) from orders where customer = ?");
            for (int id = 0; id < ROWS; id++)
                Transaction.run(id);
            for (System.out.println("waiting"); System.in.read() >= 0;
                 System.out.println("waiting"))
                for (int i = 0; i < TRANSACTIONS; i++)
                    Transaction.run(random.nextInt(ROWS));
        }
    }
}
