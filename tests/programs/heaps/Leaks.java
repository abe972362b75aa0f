import java.lang.ref.*;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.concurrent.*;

/**
 * Leaks of many shapes, and large heaps that are healthy. The argument names a method, which runs
 * once at the start and again after each line of input.
 */
public final class Leaks {
    static final int COUNT = 20_000;

    static final class Item { final byte[] data = new byte[400]; }

    static final class Link {
        final byte[] data = new byte[400];
        Link next, previous;
    }

    static final class Branch {
        final byte[] data = new byte[400];
        final List<Branch> children = new ArrayList<>();
    }

    static final class Job implements Runnable {
        final byte[] data = new byte[400];

        public void run() {
        }
    }

    static final class Stuck {
        final byte[] data = new byte[400];

        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() {
            sleepForever();
        }
    }

    static final class Bus { final List<Runnable> listeners = new CopyOnWriteArrayList<>(); }

    static final class Delivery implements Runnable {
        final byte[] data = new byte[600];
        final Bus bus;

        Delivery(Bus bus) {
            this.bus = bus;
        }

        public void run() {
        }
    }

    static final class Store { final Map<Object, Item> entries = new ConcurrentHashMap<>(); }

    static final class Visitor {
        final Map<String, Object> attributes = new HashMap<>();
        final Store store;

        Visitor(Store store) {
            this.store = store;
        }
    }

    static final class Worker extends Thread {
        final List<Item> history = new ArrayList<>();

        @Override
        public void run() {
            sleepForever();
        }
    }

    /** Each redeployment loads this anew. */
    public static final class Plugin implements Runnable {
        static final byte[] TABLE = new byte[20_000];

        public void run() {
            while (true)
                java.util.concurrent.locks.LockSupport.park();
        }
    }

    static final Map<Object, Item> map = new HashMap<>();
    static final List<Item> list = new ArrayList<>(), recent = new LinkedList<>();
    static final Map<String, List<Item>> byTenant = new HashMap<>();
    static final Map<Object, Visitor> visitors = new TreeMap<>();
    static final Map<String, String> texts = new Hashtable<>();
    static final List<Object> plugins = new ArrayList<>();
    static final ThreadLocal<List<Item>> perThread = ThreadLocal.withInitial(ArrayList::new);
    static final ThreadLocal<Object> context = new ThreadLocal<>();
    static final StringBuilder log = new StringBuilder();
    static final Bus bus = new Bus();
    static final Branch trunk = new Branch();
    static ExecutorService pool;
    static Link head, tail;
    static ClassLoader deployed;
    static Object kept;
    static Item latest;
    static int serial;

    static void sleepForever() {
        while (true)
            java.util.concurrent.locks.LockSupport.park();
    }

    static void repeat(int times, Runnable step) {
        for (int i = 0; i < times; i++)
            step.run();
    }

    static void staticMap() {
        repeat(COUNT, () -> map.put("key " + serial++, latest = new Item()));
    }

    static void strings() {
        repeat(3 * COUNT, () -> texts.put("key " + serial++, "" + serial));
    }

    static void builder() {
        repeat(20 * COUNT, () -> log.append("a line of the log\n"));
    }

    static void listeners() {
        List<Runnable> more = new ArrayList<>();
        repeat(COUNT, () -> more.add(new Job()));
        bus.listeners.addAll(more);
    }

    static void linkedList() {
        repeat(COUNT, () -> {
            Link link = new Link();
            link.previous = tail;
            tail = tail == null ? (head = link) : (tail.next = link);
        });
    }

    static void tree() {
        List<Branch> all = new ArrayList<>(Collections.singleton(trunk));
        for (int i = 0; i < COUNT; i++) {
            all.add(new Branch());
            all.get(i / 4).children.add(all.get(i + 1));
        }
    }

    static void nested() {
        repeat(COUNT,
               ()
                   -> byTenant.computeIfAbsent("" + serial++ % 20, key -> new ArrayList<>())
                          .add(new Item()));
    }

    static void sessions() {
        Store shared = new Store();
        repeat(COUNT / 5, () -> {
            Visitor visitor = new Visitor(shared);
            repeat(15, () -> visitor.attributes.put("key " + serial++, new byte[50]));
            visitors.put(serial, visitor);
        });
    }

    static final class Report { final List<Object> lines = new ArrayList<>(); }

    static final class Page { final Item[] rows = new Item[200]; }

    static void manyLongLists() {
        repeat(500, () -> plugins.add(report(333)));
    }

    static Report report(int lines) {
        Report report = new Report();
        repeat(lines, () -> report.lines.add(new byte[60]));
        return report;
    }

    static void fewLongLists() {
        repeat(80, () -> plugins.add(report(777)));
    }

    /** The array cannot grow, but each list can. */
    static void shards() {
        Report[] shards = new Report[64];
        Arrays.setAll(shards, i -> report(777));
        kept = shards;
    }

    static void manyFullArrays() {
        repeat(100, () -> {
            Page page = new Page();
            Arrays.setAll(page.rows, i -> new Item());
            plugins.add(page);
        });
    }

    static void manyLruMaps() {
        repeat(100, () -> {
            Map<Object, Item> latest = new LinkedHashMap<Object, Item>(16, 0.75f, true) {};
            repeat(COUNT / 100, () -> latest.put(serial++, new Item()));
            plugins.add(latest);
        });
    }

    static void twoOwners() {
        staticMap();
        list.addAll(map.values());
    }

    static void twoLeaks() {
        staticMap();
        repeat(COUNT / 2, () -> recent.add(new Item()));
    }

    static void threadLocal() throws Exception {
        pool = pool == null ? Executors.newFixedThreadPool(4) : pool;
        for (int i = 0; i < 4; i++)
            pool.submit(() -> repeat(COUNT / 4, () -> perThread.get().add(new Item()))).get();
    }

    static void manyThreads() {
        repeat(200, () -> {
            Worker worker = new Worker();
            repeat(COUNT / 200, () -> worker.history.add(new Item()));
            worker.start();
        });
    }

    static void localVariable() throws Exception {
        CountDownLatch filled = new CountDownLatch(1);
        new Thread(() -> {
            List<Item> rows = new ArrayList<>();
            repeat(COUNT, () -> rows.add(new Item()));
            filled.countDown();
            sleepForever();
            rows.clear();
        }, "importer").start();
        filled.await();
    }

    /** The JDK queues one GC's references before the next one's. */
    static void finalizers() throws Exception {
        repeat(COUNT, Stuck::new);
        ReferenceQueue<Object> queue = new ReferenceQueue<>();
        for (int i = 0; i < 2; i++) {
            kept = new WeakReference<>(new Object(), queue);
            System.gc();
            queue.remove();
        }
    }

    /** The tasks refer to a small map, which is not to blame. */
    static void queueBesideAMap() {
        Map<Integer, Bus> buses = new HashMap<>();
        (pool = Executors.newSingleThreadExecutor()).execute(Leaks::sleepForever);
        repeat(COUNT,
               ()
                   -> pool.execute(new Delivery(
                       buses.computeIfAbsent(serial++ % (COUNT / 2), key -> new Bus()))));
        kept = buses;
    }

    static void executorQueue() {
        if (pool == null)
            (pool = Executors.newSingleThreadExecutor()).execute(Leaks::sleepForever);
        repeat(COUNT, () -> pool.submit(new Job()));
    }

    /** Only the timer's thread leads to the store, and only through the tasks. */
    static void expiringCache() {
        ScheduledExecutorService timer = Executors.newScheduledThreadPool(1);
        Store store = new Store();
        repeat(COUNT, () -> {
            Integer key = serial++;
            Item item = new Item();
            store.entries.put(key, item);
            timer.schedule(() -> store.entries.remove(key, item), 1, TimeUnit.DAYS);
        });
    }

    /** No name says that this list is a timer's, and it is nearer to a root than the store. */
    static void sweptCache() {
        Store store = new Store();
        List<Object[]> due = new LinkedList<>();
        repeat(COUNT, () -> {
            Item item = new Item();
            store.entries.put(serial++, item);
            due.add(new Object[] {System.nanoTime(), item});
        });
        kept = due;
        visitors.put(0, new Visitor(store));
        for (int depth = 0; depth < 10; depth++)
            visitors.put(0, wrap(visitors.get(0)));
    }

    static Visitor wrap(Visitor inner) {
        Visitor outer = new Visitor(null);
        outer.attributes.put("inner", inner);
        return outer;
    }

    static Runnable deploy() throws Exception {
        URL classes = Leaks.class.getProtectionDomain().getCodeSource().getLocation();
        deployed = new URLClassLoader(new URL[] {classes}, null);
        return (Runnable)deployed.loadClass("Leaks$Plugin").getConstructor().newInstance();
    }

    static void loaderOfAThread() throws Exception {
        deploy();
        Worker worker = new Worker();
        worker.setContextClassLoader(deployed);
        worker.start();
        deploy();
    }

    static void openLoader() throws Exception {
        context.set(deploy());
        deployed = null;
    }

    static void onlyLoaderOfAThread() throws Exception {
        new Thread(deploy()).start();
        deployed = null;
    }

    static void keptThreadOfAPlugin() throws Exception {
        Thread thread = new Thread(deploy());
        plugins.add(thread);
        thread.start();
        deployed = null;
    }

    static void wantedLoader() throws Exception {
        Thread thread = new Thread(deploy());
        thread.setContextClassLoader(deployed);
        thread.start();
    }

    /** A launcher hands its main thread to the application. */
    static void launchedApplication() throws Exception {
        wantedLoader();
        Thread.currentThread().setContextClassLoader(deployed);
        deployed = null;
    }

    static void loaderOfARunningJob() throws Exception {
        BlockingQueue<Runnable> handOver = new SynchronousQueue<>();
        Thread thread = new Thread(new FutureTask<>(() -> {
            Runnable step = handOver.take();
            sleepForever();
            return step;
        }));
        Runnable step = deploy();
        thread.setContextClassLoader(deployed);
        thread.start();
        handOver.put(step);
        while (!Arrays.toString(thread.getStackTrace()).contains("sleepForever"))
            Thread.yield();
        deployed = null;
    }

    static void closedLoader() throws Exception {
        openLoader();
        ((URLClassLoader)context.get().getClass().getClassLoader()).close();
    }

    static void loadersThatRun() throws Exception {
        for (int i = 0; i < 5; i++)
            new Thread(deploy()).start();
        deploy();
    }

    static void loaderInAThreadLocal() throws Exception {
        context.set(deploy());
        deploy();
    }

    static void loadersInAList() throws Exception {
        for (int i = 0; i < 30; i++)
            plugins.add(deploy());
        deploy();
    }

    static void idle() {
    }

    static void lruCache() {
        Map<Object, Item> cache = new LinkedHashMap<Object, Item>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Object, Item> eldest) {
                return size() > COUNT;
            }
        };
        repeat(2 * COUNT, () -> cache.put(serial++, new Item()));
        kept = Collections.synchronizedMap(cache);
    }

    @SuppressWarnings("serial")
    static final class Fifo extends LinkedHashMap<Object, Item> {
        int room = COUNT;

        @Override
        protected boolean removeEldestEntry(Map.Entry<Object, Item> eldest) {
            return size() > room;
        }
    }

    static void fifoCache() {
        Fifo cache = new Fifo();
        repeat(2 * COUNT, () -> cache.put(serial++, new Item()));
        kept = cache;
    }

    static final class Channel {
        final List<Item> unsent = new ArrayList<>();
        long outboundBytes;
    }

    static void countedBacklog() {
        Channel channel = new Channel();
        repeat(COUNT, () -> channel.unsent.add(new Item()));
        channel.outboundBytes = 400L * COUNT;
        kept = channel;
    }

    /** Only the dump's own GC finds that these are garbage. */
    static void finalizableGarbage() {
        List<Stuck> all = new ArrayList<>();
        repeat(COUNT, () -> all.add(new Stuck()));
        System.gc();
        all.clear();
    }

    static void softCache() {
        Map<Object, Object> cache = new HashMap<>();
        repeat(COUNT, () -> cache.put(serial++, new SoftReference<>(new Item())));
        kept = cache;
    }

    static final class History {
        static final int MAX_ENTRIES = COUNT;
        static final List<Item> entries = new ArrayList<>();
    }

    static void trimmedHistory() {
        repeat(2 * COUNT, () -> {
            History.entries.add(new Item());
            if (History.entries.size() > History.MAX_ENTRIES)
                History.entries.remove(History.MAX_ENTRIES - 1);
        });
    }

    static void trim(Collection<Item> window, int size) {
        repeat(2 * COUNT, () -> {
            window.add(new Item());
            if (window.size() > size)
                window.remove(window.iterator().next());
        });
        kept = window;
    }

    static void trimmedDeque() {
        trim(new ArrayDeque<>(), 15_000);
    }

    static void trimmedList() {
        trim(new LinkedList<>(), 12 * 1024);
    }

    static void trimmedSet() {
        trim(new LinkedHashSet<>(), 15_000);
    }

    static void slowConsumer() {
        Deque<Item> backlog = new ArrayDeque<>();
        repeat(COUNT, () -> backlog.add(new Item()));
        repeat(4321, backlog::remove);
        kept = backlog;
    }

    static void stack() {
        Deque<Item> undo = new ArrayDeque<>();
        repeat(COUNT, () -> undo.push(new Item()));
        kept = undo;
    }

    static void onEachThreadOfAPool(Runnable step) throws Exception {
        CyclicBarrier all = new CyclicBarrier(17);
        pool = Executors.newFixedThreadPool(16);
        repeat(16, () -> pool.submit(() -> {
            step.run();
            return all.await();
        }));
        all.await();
    }

    static void bufferPerThread() throws Exception {
        onEachThreadOfAPool(() -> context.set(new byte[1 << 19]));
    }

    static void builderPerThread() throws Exception {
        onEachThreadOfAPool(() -> context.set(new StringBuilder().append(new char[1 << 18])));
    }

    static void bufferOnEachStack() throws Exception {
        CountDownLatch filled = new CountDownLatch(16);
        repeat(16, () -> new Thread(() -> {
                             byte[] buffer = new byte[1 << 19];
                             filled.countDown();
                             sleepForever();
                             kept = buffer;
                         }).start());
        filled.await();
    }

    static void manyThreadLocals() throws Exception {
        bufferPerThread();
        repeat(16, () -> {
            ThreadLocal<byte[]> local = new ThreadLocal<>();
            local.set(new byte[1 << 19]);
            plugins.add(local);
        });
    }

    static void growingLists() {
        while (plugins.size() < 80)
            plugins.add(new Report());
        plugins.forEach(each -> ((Report)each).lines.addAll(report(777).lines));
    }

    static void moreLists() {
        repeat(20, () -> plugins.add(report(777)));
    }

    static void small() {
        repeat(3000, () -> list.add(new Item()));
    }

    static void tooSmall() {
        repeat(500, () -> list.add(new Item()));
    }

    static void besideAnArray() {
        kept = new long[4_000_000];
        small();
    }

    static void besideACache() {
        lruCache();
        small();
    }

    static void besideASoftCache() {
        softCache();
        small();
    }

    /** The last of many copies. This file is compiled for JDK 8, which has no List.copyOf. */
    static void copiedList() throws Exception {
        List<Item> copy = new ArrayList<>();
        repeat(COUNT, () -> copy.add(new Item()));
        kept = List.class.getMethod("copyOf", Collection.class).invoke(null, copy);
    }

    static void copiedArray() {
        Item[] copy = new Item[12_340];
        Arrays.setAll(copy, i -> new Item());
        kept = copy;
    }

    static void fullQueue() {
        Queue<Item> queue = new LinkedBlockingQueue<>(COUNT);
        repeat(2 * COUNT, () -> queue.offer(new Item()));
        kept = queue;
    }

    static void buffers() {
        kept = new byte[63][200_000];
    }

    static void oneArray() {
        kept = new long[2_000_000];
    }

    static void twoWantedLoaders() throws Exception {
        for (int i = 0; i < 2; i++) {
            Thread thread = new Thread(deploy());
            plugins.add(deployed);
            thread.setContextClassLoader(deployed);
            thread.start();
        }
    }

    public static void main(String[] arguments) throws Exception {
        do {
            Leaks.class.getDeclaredMethod(arguments[0]).invoke(null);
            System.out.println("waiting");
        } while (System.in.read() >= 0);
    }
}
