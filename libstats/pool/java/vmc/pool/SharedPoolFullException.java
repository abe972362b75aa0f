package vmc.pool;

/** There is no room, and a shared GC did not help. All that the pool held is still there. */
public final class SharedPoolFullException extends SharedPoolException {
    private static final long serialVersionUID = 1;

    SharedPoolFullException(String message) {
        super(message, null);
    }
}
