package vmc.pool;

/** Another member kept a lock for too long. The message names it; the call may be repeated. */
public final class SharedPoolTimeoutException extends SharedPoolException {
    private static final long serialVersionUID = 1;

    SharedPoolTimeoutException(String message) {
        super(message, null);
    }
}
