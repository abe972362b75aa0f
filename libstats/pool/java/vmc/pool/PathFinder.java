package vmc.pool;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.concurrent.atomic.AtomicReference;

/** Finds the shortest way from a value to an object in it, written like {@code value[2].owner}. */
final class PathFinder {
    private static final class Step {
        final Object from;
        final String words;

        Step(Object from, String words) {
            this.from = from;
            this.words = words;
        }
    }

    private final Map<Object, Step> steps = new IdentityHashMap<>();
    private final Deque<Object> unvisited = new ArrayDeque<>();

    private PathFinder() {
    }

    static String describe(Object root, Object target) {
        PathFinder finder = new PathFinder();
        finder.reach(null, "value", root);
        while (!finder.steps.containsKey(target) && !finder.unvisited.isEmpty())
            finder.visit(finder.unvisited.remove());
        if (!finder.steps.containsKey(target))
            return "something that one of its objects writes";
        Deque<String> path = new ArrayDeque<>();
        for (Step step = finder.steps.get(target); step != null; step = finder.steps.get(step.from))
            path.addFirst(step.words);
        return String.join("", path);
    }

    private void reach(Object from, String words, Object to) {
        if (to != null && steps.putIfAbsent(to, new Step(from, words)) == null)
            unvisited.add(to);
    }

    private void visit(Object object) {
        if (object instanceof Map) {
            ((Map<?, ?>)object).forEach((key, value) -> {
                reach(object, ".keySet()[]", key);
                reach(object, key instanceof String ? "[\"" + key + "\"]" : "[" + key + "]", value);
            });
        } else if (object instanceof Collection || object instanceof Object[]) {
            int index = 0;
            for (Object element : object instanceof Collection ? (Collection<?>)object
                                                               : Arrays.asList((Object[])object))
                reach(object, "[" + index++ + "]", element);
        } else if (object instanceof Map.Entry) {
            reach(object, ".getKey()", ((Map.Entry<?, ?>)object).getKey());
            reach(object, ".getValue()", ((Map.Entry<?, ?>)object).getValue());
        } else if (object instanceof AtomicReference) {
            reach(object, ".get()", ((AtomicReference<?>)object).get());
        }
        if (object instanceof SortedMap)
            reach(object, ".comparator()", ((SortedMap<?, ?>)object).comparator());
        if (object instanceof SortedSet)
            reach(object, ".comparator()", ((SortedSet<?>)object).comparator());
        // Not the JDK's own fields: opening those is refused, or warned of on stderr.
        for (Class<?> type = object.getClass(); type != null && !AllowList.isOfJdk(type.getName());
             type = type.getSuperclass())
            for (Field field : type.getDeclaredFields())
                visit(object, field);
    }

    private void visit(Object object, Field field) {
        if ((field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) != 0)
            return;
        try {
            field.setAccessible(true);
            reach(object, "." + field.getName(), field.get(object));
        } catch (IllegalAccessException | RuntimeException closedModule) {
            // The path is only for a message, and another may lead there.
        }
    }
}
