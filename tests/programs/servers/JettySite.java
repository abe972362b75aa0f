import java.net.InetSocketAddress;
import org.eclipse.jetty.apache.jsp.JettyJasperInitializer;
import org.eclipse.jetty.jsp.JettyJspServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;

/** Serves the JSPs in the folder that the argument names, on loopback. */
public final class JettySite {
    public static void main(String[] arguments) throws Exception {
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        ServletContextHandler site = new ServletContextHandler(ServletContextHandler.SESSIONS);
        site.setResourceBase(arguments[0]);
        site.setClassLoader(new java.net.URLClassLoader(new java.net.URL[0]));
        site.setAttribute("javax.servlet.context.tempdir", new java.io.File(arguments[0]));
        site.setAttribute("org.apache.tomcat.InstanceManager",
                          new org.apache.tomcat.SimpleInstanceManager());
        site.getSessionHandler().setMaxInactiveInterval(1800);
        site.addServlet(JettyJspServlet.class, "*.jsp");
        site.getServletContext().setExtendedListenerTypes(true);
        site.setLogger(org.eclipse.jetty.util.log.Log.getLog());
        new JettyJasperInitializer().onStartup(null, site.getServletContext());
        server.setHandler(site);
        server.start();
        System.out.println("waiting");
    }
}
