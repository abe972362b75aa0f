package vmc.pool;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputStream;
import java.io.ObjectStreamClass;
import java.nio.ByteBuffer;

/** Reads what GraphWriter wrote. */
final class GraphReader extends ObjectInputStream {
    private final Item item;
    private final Strings strings;
    private final AllowList allowed;
    private final ClassLoader loader;

    private GraphReader(Item item, Strings strings, AllowList allowed, ClassLoader loader)
        throws IOException {
        super(new ByteArrayInputStream(dataOf(item)));
        this.item = item;
        this.strings = strings;
        this.allowed = allowed;
        this.loader = loader;
        enableResolveObject(true);
    }

    private static byte[] dataOf(Item item) {
        ByteBuffer body = item.body.duplicate();
        body.position(item.dataOffset());
        byte[] data = new byte[body.remaining()];
        body.get(data);
        return data;
    }

    static Object read(String name, Item item, Strings strings, AllowList allowed,
                       ClassLoader loader) {
        String failed = "cannot copy '" + name + "': ";
        try (GraphReader reader = new GraphReader(item, strings, allowed, loader)) {
            return reader.readObject();
        } catch (ClassNotFoundException absent) {
            throw new SharedPoolException(
                failed + "this JVM lacks the class " + absent.getMessage() +
                    "; add it to the class path, or create the closure with a shared jar",
                absent);
        } catch (IOException failure) {
            throw new SharedPoolException(failed + failure.getMessage(), failure);
        } catch (StackOverflowError tooDeep) {
            throw new SharedPoolException(failed + "it is nested too deeply; raise -Xss", null);
        }
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass type)
        throws IOException, ClassNotFoundException {
        if (!allowed.allows(type.getName()))
            throw new InvalidClassException("the class " + type.getName() +
                                            " is not on the allow-list; see SharedPool.allow");
        return Class.forName(type.getName(), false, loader);
    }

    @Override
    protected Class<?> resolveProxyClass(String[] interfaces) throws IOException {
        throw new InvalidClassException("proxies are never allowed");
    }

    @Override
    protected Object resolveObject(Object object) {
        if (!(object instanceof String))
            return object;
        return strings.textAt(item.refAt(Integer.parseInt((String)object, Character.MAX_RADIX)));
    }
}
