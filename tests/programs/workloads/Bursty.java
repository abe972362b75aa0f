import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

/**
 * Keeps `base` megabytes, and `rounds` times holds `burst` more for a moment. With `seen`, it holds
 * the first burst until a GC has run. Then it runs `fullGcs` and prints `waiting`.
 *
 * <p>Usage: Bursty base burst rounds seen|unseen fullGcs
 */
public class Bursty {
    private static final int CHUNK = 1024 - 16;
    private static volatile Object sink;

    /**
     * It pauses after each megabyte, so that the load is the same at any speed of the collector.
     */
    private static List<byte[]> allocate(int megabytes, boolean keeps) throws InterruptedException {
        List<byte[]> kept = new ArrayList<>();
        for (int i = 0; i < megabytes * 1024; i++) {
            byte[] chunk = new byte[CHUNK];
            sink = chunk;
            if (keeps)
                kept.add(chunk);
            if (i % 1024 == 0)
                Thread.sleep(3);
        }
        // A slow run is no failure, as long as it goes on.
        System.out.println("allocated");
        return kept;
    }

    private static List<byte[]> base, burst;

    public static void main(String[] arguments) throws Exception {
        base = allocate(Integer.parseInt(arguments[0]), true);
        for (int round = 0; round < Integer.parseInt(arguments[2]); round++) {
            allocate(100, false);
            burst = allocate(Integer.parseInt(arguments[1]), true);
            WeakReference<Object> canary = new WeakReference<>(new Object());
            do
                allocate(10, false);
            while (round == 0 && arguments[3].equals("seen") && canary.get() != null);
            burst = null;
        }
        // These measure only the base, as the old collections of a quiet night do.
        for (int i = 0; i < Integer.parseInt(arguments[4]); i++)
            System.gc();
        System.out.println("waiting");
        System.in.read();
    }
}
