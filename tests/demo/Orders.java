import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.Statement;
import java.util.Random;

/** An in-memory H2 database of a fixed number of rows, which are updated all the time. */
public final class Orders {
    public static void main(String[] arguments) throws Exception {
        Parent.exitWithIt();
        int rows = Integer.parseInt(arguments[0]);
        try (Connection database = DriverManager.getConnection("jdbc:h2:mem:orders");
             Statement setup = database.createStatement()) {
            setup.execute("create table orders(id int primary key, note varchar)");
            PreparedStatement store = database.prepareStatement("merge into orders values(?, ?)");
            Random random = new Random(1);
            for (long step = 0;; step++) {
                store.setInt(1, step < rows ? (int)step : random.nextInt(rows));
                store.setString(2, Long.toString(1000000000 + step).repeat(100));
                store.execute();
                if (step >= rows && step % 20 == 0)
                    Thread.sleep(5);
            }
        }
    }
}
