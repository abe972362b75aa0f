package vmc.pool;

/** A pool cannot be used as asked. The message gives the cause and the fix. */
public class SharedPoolException extends RuntimeException {
    private static final long serialVersionUID = 1;

    SharedPoolException(String message, Throwable cause) {
        super(message, cause);
    }
}
