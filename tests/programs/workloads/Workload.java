import com.sun.management.ThreadMXBean;
import java.io.BufferedReader;
import java.io.DataInputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs the steps that its arguments name, such as `churn=300 gc=2 wait`, so that a test knows what
 * the collector was given to do.
 */
public final class Workload {
    static volatile Object sink;
    static final ArrayDeque<byte[]> recent = new ArrayDeque<>();
    static final List<Object> kept = new ArrayList<>();
    static final List<Object> referents = new ArrayList<>();
    static final BufferedReader input = new BufferedReader(new InputStreamReader(System.in));

    static final class Finalizable {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            sink = null;
        }
    }

    public static final class Disposable {}

    static final class OneClassLoader extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    /** A quarter lives long enough to be promoted, and now and then an array is humongous. */
    static void churn(int megabytes) {
        for (int i = 0; i < megabytes * 1000; i++) {
            byte[] block = new byte[1000];
            sink = block;
            if (i % 4 == 0)
                recent.add(block);
            if (recent.size() > 22000)
                recent.remove();
            if (i % 100000 == 99999)
                sink = new byte[3 << 20];
        }
    }

    /** Multiples of `count` of each kind. Their referents live until `drop`. */
    static void makeReferences(int count) {
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        for (int i = 0; i < count; i++) {
            Object[] doomed = {new Object(), new Object(), new Object(),      new Object(),
                               new Object(), new Object(), new Finalizable(), new Finalizable()};
            referents.add(doomed);
            kept.add(new SoftReference<>(doomed[0]));
            kept.add(new WeakReference<>(doomed[1]));
            kept.add(new WeakReference<>(doomed[2]));
            for (int j = 3; j < 6; j++)
                kept.add(new PhantomReference<>(doomed[j], queue));
            // Discovered or not, as the marking order has it, but never cleared.
            Object[] holder = {new Object()};
            kept.add(new WeakReference<>(holder[0]));
            kept.add(holder);
        }
    }

    static byte[] readClass(String name) throws Exception {
        try (InputStream file = Workload.class.getResourceAsStream(name + ".class")) {
            byte[] code = new byte[file.available()];
            new DataInputStream(file).readFully(code);
            return code;
        }
    }

    static void loadClasses(int count) throws Exception {
        byte[] code = readClass("Workload$Disposable");
        for (int i = 0; i < count; i++)
            referents.add(new OneClassLoader().define(code));
    }

    static void startThreads(int count) {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(() -> {
                while (true)
                    java.util.concurrent.locks.LockSupport.park();
            });
            thread.setDaemon(true);
            thread.start();
        }
    }

    @SuppressWarnings("deprecation")
    static void report() {
        ThreadMXBean threads = (ThreadMXBean)ManagementFactory.getThreadMXBean();
        System.out.println("allocated " +
                           threads.getThreadAllocatedBytes(Thread.currentThread().getId()));
        System.out.println("classes " +
                           ManagementFactory.getClassLoadingMXBean().getLoadedClassCount());
    }

    static void step(String name, int number) throws Exception {
        switch (name) {
        case "churn":
            churn(number);
            break;
        case "busy":
            // Churns until a line comes, as `wait` would take it.
            for (; !input.ready(); Thread.sleep(5))
                churn(10);
            input.readLine();
            break;
        case "collecting":
            for (; !input.ready(); Thread.sleep(2))
                System.gc();
            input.readLine();
            break;
        case "garbage":
            for (int i = 0; i < number * 1000; i++)
                sink = new byte[1000];
            break;
        case "keep":
            for (int i = 0; i < number * 1000; i++)
                kept.add(new byte[1000]);
            break;
        case "leak":
            // `number` kilobytes every 10 ms, among garbage, until the heap runs out.
            // By the clock, so that a busy machine does not change the rate.
            for (long began = System.nanoTime(), leaked = 0;;) {
                for (; leaked < (System.nanoTime() - began) / 10000000 * number; leaked++)
                    kept.add(new byte[1000]);
                step("garbage", 1);
                Thread.sleep(10);
            }
        case "storm":
            // With -Xmn512k, about 2,000 GCs a second for `number` seconds.
            long start = System.nanoTime();
            for (long i = 0; i < number * 2000L; i++) {
                sink = new byte[300000];
                while (System.nanoTime() - start < i * 500000)
                    java.util.concurrent.locks.LockSupport.parkNanos(100000);
            }
            break;
        case "array":
            sink = new byte[number];
            break;
        case "gc":
            for (int i = 0; i < number; i++)
                System.gc();
            break;
        case "references":
            makeReferences(number);
            break;
        case "classes":
            loadClasses(number);
            break;
        case "drop":
            referents.clear();
            break;
        case "threads":
            startThreads(number);
            break;
        case "report":
            report();
            break;
        case "child":
            new ProcessBuilder("sleep", "" + number).start();
            break;
        case "sleep":
            Thread.sleep(number);
            break;
        case "wait":
            System.out.println("waiting");
            input.readLine();
            break;
        case "exit":
            System.exit(number);
            break;
        case "halt":
            Runtime.getRuntime().halt(number);
            break;
        default:
            throw new IllegalArgumentException(name);
        }
    }

    public static void main(String[] steps) throws Exception {
        for (String step : steps) {
            int equals = step.indexOf('=');
            step(equals < 0 ? step : step.substring(0, equals),
                 equals < 0 ? 1 : Integer.parseInt(step.substring(equals + 1)));
        }
        System.out.println("done");
    }
}
