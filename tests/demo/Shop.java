import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/** Tomcat on loopback with a client of its own. Arguments: FOLDER, then bytes leaked a request. */
public final class Shop {
    private static final int REQUESTS_PER_SECOND = 200;
    private static final int OPEN_BASKETS = 400;

    private record AuditEntry(String path, byte[] details) {
    }

    private static final List<AuditEntry> auditTrail = new ArrayList<>();
    private static final Deque<String> baskets = new ArrayDeque<>();

    private static final class Catalogue extends HttpServlet {
        private static final long serialVersionUID = 1;
        private final int leakedBytes;
        private long firstRequestMs;

        Catalogue(int leakedBytes) {
            this.leakedBytes = leakedBytes;
        }

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
            throws IOException {
            StringBuilder page = new StringBuilder();
            for (int item = 0; item < 600; item++)
                page.append("<li>Item ").append(item).append(" costs ").append(item * 7 % 100);
            String html = page.toString();
            // Baskets live long enough to be promoted, as sessions do.
            synchronized (baskets) {
                baskets.add(html);
                if (baskets.size() > OPEN_BASKETS)
                    baskets.remove();
                // By the clock, so that a busy machine does not change the rate.
                if (auditTrail.isEmpty())
                    firstRequestMs = System.nanoTime() / 1000000;
                long due =
                    1 + (System.nanoTime() / 1000000 - firstRequestMs) * REQUESTS_PER_SECOND / 1000;
                while (leakedBytes > 0 && auditTrail.size() < due)
                    auditTrail.add(new AuditEntry(request.getRequestURI(), new byte[leakedBytes]));
            }
            // Without it, a client of HTTP/1.0 could not keep its connection.
            response.setContentLength(html.length());
            response.getWriter().write(html);
        }
    }

    /** Returns the port. */
    static int serve(String folder, int leakedBytes) throws Exception {
        Logger.getLogger("").setLevel(Level.SEVERE);
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(folder);
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "catalogue", new Catalogue(leakedBytes)).addMapping("/*");
        tomcat.start();
        return connector.getLocalPort();
    }

    public static void main(String[] arguments) throws Exception {
        Parent.exitWithIt();
        int port = serve(arguments[0], Integer.parseInt(arguments[1]));
        URL url = URI.create("http://127.0.0.1:" + port + "/items").toURL();
        while (true) {
            try (InputStream answer =
                     url.openConnection(java.net.Proxy.NO_PROXY).getInputStream()) {
                answer.readAllBytes();
            }
            Thread.sleep(1000 / REQUESTS_PER_SECOND);
        }
    }
}
