import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;

/**
 * Makes garbage in arrays of `chunk` bytes. Right after a GC it allocates one array of `megabytes`
 * and drops it, so that no GC finds it alive. It prints `waiting` after 12 GCs.
 *
 * <p>Usage: Unseen chunk megabytes
 */
public class Unseen {
    private static volatile Object sink, canary;

    private static void allocateUntilGc(int chunk) throws InterruptedException {
        // A concurrent collector would keep a referent that is read while it marks.
        ReferenceQueue<Object> cleared = new ReferenceQueue<>();
        canary = new WeakReference<>(new Object(), cleared);
        for (long bytes = 0; cleared.poll() == null; bytes += chunk) {
            sink = new byte[chunk];
            if (bytes >= 4 << 20) {
                bytes = 0;
                Thread.sleep(1);
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        int chunk = Integer.parseInt(arguments[0]);
        for (int gc = 0; gc < 12; gc++) {
            allocateUntilGc(chunk);
            if (gc == 8) {
                Thread.sleep(200);
                sink = new byte[Integer.parseInt(arguments[1]) << 20];
                sink = null;
            }
            System.out.println("collected");
        }
        System.out.println("waiting");
        System.in.read();
    }
}
