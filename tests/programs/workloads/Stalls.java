import java.io.IOException;
import java.lang.ref.WeakReference;

/**
 * For each byte on stdin, prints the nanoseconds that a young GC stalls the thread whose allocation
 * caused it. Argument: how many idle threads to start.
 */
public final class Stalls {
    static volatile Object sink;

    private static long stall() {
        while (true) {
            WeakReference<Object> canary = new WeakReference<>(new Object());
            // A canary that gets promoted is never cleared by a young GC, so it is given up.
            for (int tries = 0; tries < 1024; tries++) {
                long start = System.nanoTime();
                sink = new byte[16384];
                long stalled = System.nanoTime() - start;
                if (canary.refersTo(null))
                    return stalled;
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException, IOException {
        Workload.startThreads(Integer.parseInt(arguments[0]));
        System.out.println("waiting");
        while (System.in.read() >= 0)
            System.out.println(stall());
    }
}
