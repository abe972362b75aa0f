package vmc.pool;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.NoSuchElementException;

/** The pool's C side. Its buffers are writable to Java but not in memory: never hand one out. */
final class Native {
    private static boolean linked;

    private Native() {
    }

    static synchronized void require() {
        if (linked)
            return;
        String problem;
        try {
            problem = link();
        } catch (UnsatisfiedLinkError absent) {
            throw new SharedPoolException("a shared pool needs vmctop's agent; start this JVM "
                                              + "with `vmctop run -- java ...`",
                                          absent);
        } catch (NoSuchMethodError mismatch) {
            throw new SharedPoolException("this vmc-pool.jar is newer than the agent's vmctop",
                                          mismatch);
        }
        if (problem != null)
            throw new SharedPoolException(
                "the pool's library is not beside the agent; install all of vmctop: " + problem,
                null);
        linked = true;
    }

    /** In the agent. Binds all other methods; else returns why it could not. */
    private static native String link();

    /** With {@code bytes} other than 0, makes the pool if it is absent. */
    static native long open(byte[] name, long bytes);

    /** Up to 2 GiB of the pool, from {@code index} GiB on; null past its end. */
    static native ByteBuffer window(long pool, int index);

    static native void collect(long pool);

    static native void delete(long pool, boolean isJar, byte[] name);

    /** Holds a version of one of these shapes, until {@link #map} or {@link #release}. */
    static native long hold(long pool, byte[] name, int shapes);

    /** The same for a held graph's jar; 0 if it has none. */
    static native long holdLoader(long hold);

    /** Gives shape, map class, number of refs, id and version. */
    static native void describe(long hold, long[] facts);

    static native void verify(long hold);

    /** Its refs and data, valid until the hold is released. */
    static native ByteBuffer borrow(long hold);

    /** Its refs and data, valid while the buffer is reachable. Ends the hold, also if it throws. */
    static native ByteBuffer map(long hold);

    static native void release(long hold);

    /** Holds a version of any shape, until {@link #endCopy}. */
    static native long beginCopy(long pool, byte[] name);

    static native void endCopy(long hold, boolean succeeded);

    /** Makes a draft, which {@link #finish} must end. */
    static native long begin(long pool, boolean isJar, byte[] name, int shape, int mapClass,
                             int dataBytes, int strings, byte[] jar);

    /** This buffer is truly writable. */
    static native ByteBuffer dataOfDraft(long draft);

    /** At least one string; each starts in {@code text} where the one before ends. */
    static native void addStrings(long draft, byte[] text, int[] ends, int count);

    static native long finish(long draft, boolean commits);

    static native long lock(long pool, byte[] name, long timeoutMillis);

    static native void unlock(long lock);

    // The C side throws through these.

    private static void badArgument(byte[] message) {
        throw new IllegalArgumentException(new String(message, UTF_8));
    }

    private static void absent(byte[] message) {
        throw new NoSuchElementException(new String(message, UTF_8));
    }

    private static void full(byte[] message) {
        throw new SharedPoolFullException(new String(message, UTF_8));
    }

    private static void timedOut(byte[] message) {
        throw new SharedPoolTimeoutException(new String(message, UTF_8));
    }

    private static void failed(byte[] message) {
        throw new SharedPoolException(new String(message, UTF_8), null);
    }
}
