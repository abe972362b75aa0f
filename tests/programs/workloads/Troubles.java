import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;

/** Adds to Workload's steps those that make a JVM lose time or run out of something. */
public final class Troubles {
    static final Semaphore never = new Semaphore(0);

    static final class Stuck {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            never.acquireUninterruptibly();
        }
    }

    static final class Filler {
        static final Object[] CELLS = {new int[1],  new long[1],  new byte[1],   new short[1],
                                       new char[1], new float[1], new double[1], new Object[1]};
    }

    /** Runs the initialisers of that many copies of one class. Only the first has code to link. */
    static void runFillers(int count) throws Exception {
        byte[] code = Workload.readClass("Troubles$Filler");
        for (int i = 0; i < count; i++) {
            Class<?> copy = new Workload.OneClassLoader().define(code);
            Workload.kept.add(Class.forName(copy.getName(), true, copy.getClassLoader()));
        }
    }

    /** The finalizer's thread takes one of them, and the rest wait. */
    static void blockFinalizer(int count) throws InterruptedException {
        for (int i = 0; i <= count; i++)
            new Stuck();
        while (!never.hasQueuedThreads() ||
               ManagementFactory.getMemoryMXBean().getObjectPendingFinalizationCount() < count) {
            System.gc();
            Thread.sleep(50);
        }
    }

    /** Prints what the MXBeans say, under the names of vmctop's fields. */
    static void account() {
        long codeUsed = 0, codeMax = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().startsWith("Code")) {
                codeUsed += pool.getUsage().getUsed();
                codeMax += pool.getUsage().getMax();
            } else if (pool.getName().equals("Metaspace")) {
                print("meta_max_bytes", pool.getUsage().getMax());
            } else if (pool.getName().equals("Compressed Class Space")) {
                print("class_space_bytes", pool.getUsage().getUsed());
                print("class_space_max_bytes", pool.getUsage().getMax());
            }
        }
        for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class))
            if (pool.getName().equals("direct"))
                print("direct_bytes", pool.getMemoryUsed());
        print("code_used_bytes", codeUsed);
        print("code_max_bytes", codeMax);
        print("finalizer_backlog",
              ManagementFactory.getMemoryMXBean().getObjectPendingFinalizationCount());
        print("java_threads", ManagementFactory.getThreadMXBean().getThreadCount());
        print("classes_unloaded",
              ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }

    static void print(String field, long value) {
        System.out.println(field + " " + value);
    }

    static void exhaust(String memory) throws Exception {
        List<Object> hoard = new ArrayList<>();
        switch (memory) {
        case "heap":
            while (true)
                hoard.add(new byte[100000]);
        case "metaspace":
            while (true)
                Workload.loadClasses(1000);
        case "direct":
            while (true)
                hoard.add(ByteBuffer.allocateDirect(1 << 20));
        case "threads":
            new Thread(null, null, "huge", 1L << 48).start();
            break;
        default:
            hoard.add(new long[Integer.MAX_VALUE]);
        }
    }

    /** Several threads allocate as fast as they can, while the collector has a list to trace. */
    static void outrun(int threads) throws InterruptedException {
        Object[] list = null;
        for (int i = 0; i < 400000; i++)
            list = new Object[] {list};
        Workload.kept.add(list);
        List<Thread> all = new ArrayList<>();
        for (int i = 0; i < threads; i++) {
            all.add(new Thread(() -> {
                for (int j = 0; j < 6000 / threads; j++)
                    Workload.sink = new byte[50000];
            }));
            all.get(i).start();
        }
        for (Thread thread : all)
            thread.join();
    }

    /** Prints the median over the seconds of the longest that one use of direct memory took. */
    static void printLongestDelay(int seconds) {
        long[] longest = new long[seconds];
        long start = System.nanoTime();
        for (long before = start, now; (now = System.nanoTime()) - start < seconds * 1000000000L;
             before = now) {
            int second = (int)((now - start) / 1000000000);
            longest[second] = Math.max(longest[second], now - before);
            if (now / 10000000 != before / 10000000)
                Workload.sink = ByteBuffer.allocateDirect(64);
        }
        Arrays.sort(longest);
        System.out.println(longest[seconds / 2]);
    }

    static void step(String name, String value) throws Exception {
        switch (name) {
        case "direct":
            Workload.kept.add(ByteBuffer.allocateDirect(Integer.parseInt(value)));
            break;
        case "finalizers":
            blockFinalizer(Integer.parseInt(value));
            break;
        case "account":
            account();
            break;
        case "fillers":
            runFillers(Integer.parseInt(value));
            break;
        case "dumps":
            for (int i = Integer.parseInt(value); i > 0; i--)
                Workload.sink = Thread.getAllStackTraces();
            break;
        case "outrun":
            outrun(Integer.parseInt(value));
            break;
        case "delay":
            printLongestDelay(Integer.parseInt(value));
            break;
        case "exhaust":
            exhaust(value);
            break;
        case "survive":
            try {
                exhaust(value);
            } catch (OutOfMemoryError error) {
                Workload.referents.clear();
                System.out.println(error.getMessage());
            }
            break;
        default:
            Workload.step(name, Integer.parseInt(value));
        }
    }

    public static void main(String[] steps) throws Exception {
        for (String step : steps) {
            String[] parts = step.split("=");
            step(parts[0], parts.length > 1 ? parts[1] : "1");
        }
    }
}
