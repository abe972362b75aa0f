import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Exchanger;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A heap whose contents the tests know. Arguments: the list's length, and the map's size. */
public final class Known {
    static class Odd { byte one; }

    static class Wide extends Odd {
        long eight;
        short two;
    }

    static class Mixed extends Wide {
        Object reference;
        int four;
        double more;
        boolean flag;
    }

    static class Worker extends Thread { byte one; }

    static final class SeniorWorker extends Worker { long eight; }

    static final class Link { Link next; }

    static final class Session { final byte[] data = new byte[32]; }

    static final class Watched {}

    static final class Cached {}

    static final class Local {}

    static final List<Object> assorted = new ArrayList<>();
    static final Map<Integer, Session> sessions = new HashMap<>();
    static final Object[][] shelf = new Object[1][8];
    static final SoftReference<Cached> cache = new SoftReference<>(new Cached());
    static final byte[][] bulk = {new byte[300_000], new byte[200_000]};
    static WeakReference<Object> shortcut;
    static Link head;

    private static void fillAssorted() throws Exception {
        for (int length = 0; length < 20; length++)
            assorted.add(new Object[] {new Odd(), new Wide(), new Mixed(), new boolean[length],
                                       new char[length], new float[length], new double[length],
                                       new short[length], new long[length], new String[length],
                                       new int[length][0]});
        Exchanger<Object> exchanger = new Exchanger<>();
        try {
            exchanger.exchange(null, 1, TimeUnit.MILLISECONDS);
        } catch (TimeoutException expected) {
            assorted.add(exchanger);
        }
        ForkJoinPool pool = new ForkJoinPool(1);
        Runnable lambda = () -> assorted.size();
        pool.submit(lambda).get();
        assorted.add(
            new Object[] {new Worker(), new SeniorWorker(), pool, lambda, new InternalError()});
    }

    /** From JDK 21: its frames are then in the heap. */
    private static void parkVirtualThread() throws Exception {
        Runnable park = () -> {
            while (true)
                java.util.concurrent.locks.LockSupport.park();
        };
        try {
            Thread thread = (Thread)Thread.class.getMethod("startVirtualThread", Runnable.class)
                                .invoke(null, park);
            assorted.add(thread);
            while (thread.getState() != Thread.State.WAITING)
                Thread.sleep(1);
        } catch (NoSuchMethodException older) {
            return;
        } catch (java.lang.reflect.InvocationTargetException failure) {
            // JDK 19 and 20 have the method, but only as a preview.
            if (!(failure.getCause() instanceof UnsupportedOperationException))
                throw failure;
        }
    }

    public static void main(String[] arguments) throws Exception {
        fillAssorted();
        parkVirtualThread();
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--) {
            Link link = new Link();
            link.next = head;
            head = link;
        }
        for (int i = Integer.parseInt(arguments[1]); i > 0; i--)
            sessions.put(i * 7919, new Session());
        shelf[0][5] = new Watched();
        shortcut = new WeakReference<>(shelf[0][5]);
        Local local = new Local();
        System.out.println("waiting");
        System.in.read();
        System.exit(local.hashCode() == 0 ? 1 : 7);
    }
}
