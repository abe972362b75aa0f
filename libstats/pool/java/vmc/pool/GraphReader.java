package vmc.pool;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputStream;
import java.io.ObjectStreamClass;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.stream.Stream;

/** Reads what GraphWriter wrote. */
final class GraphReader extends ObjectInputStream {
    private static final Class<?>[] PRIMITIVES = {boolean.class, byte.class,   char.class,
                                                  short.class,   int.class,    long.class,
                                                  float.class,   double.class, void.class};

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
            throw new SharedPoolException(
                failed + Objects.toString(failure.getMessage(), "" + failure), failure);
        } catch (StackOverflowError tooDeep) {
            throw new SharedPoolException(failed + "it is nested too deeply; raise -Xss", null);
        }
    }

    @Override
    protected Class<?> resolveClass(ObjectStreamClass type)
        throws IOException, ClassNotFoundException {
        String name = type.getName(), element = name.replaceAll("^\\[+L?|;$", "");
        Class<?> primitive = Stream.of(PRIMITIVES)
                                 .filter(known -> known.getName().equals(name))
                                 .findAny()
                                 .orElse(null);
        if (primitive != null)
            return primitive;
        boolean isPrimitiveArray = name.startsWith("[") && !name.endsWith(";");
        if (!isPrimitiveArray && !allowed.allows(element))
            throw new InvalidClassException("the class " + element +
                                            " is not on the allow-list; see SharedPool.allow");
        return Class.forName(name, false, loader);
    }

    @Override
    protected Class<?> resolveProxyClass(String[] interfaces) throws IOException {
        throw new InvalidClassException("proxies are never allowed");
    }

    @Override
    protected Object resolveObject(Object object) {
        if (!(object instanceof String && ((String)object).startsWith(GraphWriter.INDEX_MARK)))
            return object;
        String index = ((String)object).substring(GraphWriter.INDEX_MARK.length());
        return strings.textAt(item.refAt(Integer.parseInt(index, Character.MAX_RADIX)));
    }
}
