import jakarta.servlet.*;
import java.nio.file.*;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Has Tomcat run 12 copies of an application, or reload one that is `tidy` or leaves a `hook`. */
public final class Redeploys {
    public static final class Application implements ServletContextListener {
        @Override
        public void contextInitialized(ServletContextEvent event) {
            if (System.getProperty("use").equals("hook"))
                Runtime.getRuntime().addShutdownHook(new Thread(this::toString));
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("use", arguments[0]);
        Path classes = Files.createDirectories(Path.of("site/WEB-INF/classes"));
        Files.move(Path.of("Redeploys$Application.class"),
                   classes.resolve("Redeploys$Application.class"));
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(".");
        Context context = null;
        for (int i = 0; i < (arguments[0].equals("copies") ? 12 : 1); i++) {
            context = tomcat.addContext("/" + i, Path.of("site").toAbsolutePath().toString());
            context.addLifecycleListener(event -> {
                if (event.getType().equals(Context.BEFORE_START_EVENT))
                    ((Context)event.getSource()).addApplicationListener("Redeploys$Application");
            });
        }
        tomcat.start();
        for (int i = 0; i < 4; i++)
            context.reload();
        System.out.println("waiting");
        System.in.read();
    }
}
