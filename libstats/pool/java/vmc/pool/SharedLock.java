package vmc.pool;

import java.util.concurrent.atomic.AtomicLong;

/** A named lock that this JVM holds, until it is closed or the JVM ends. */
public final class SharedLock implements AutoCloseable {
    private final AtomicLong handle = new AtomicLong();

    SharedLock(long pool, byte[] name, long timeoutMillis) {
        handle.set(Native.lock(pool, name, timeoutMillis));
    }

    /** Unlocks. Any thread may call it, and calling it again does nothing. */
    @Override
    public void close() {
        long taken = handle.getAndSet(0);
        if (taken != 0)
            Native.unlock(taken);
    }
}
