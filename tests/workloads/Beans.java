import java.lang.management.ManagementFactory;

/** Runs Workload's steps, prints what the JVM's MXBeans then say, and waits. */
public final class Beans {
    public static void main(String[] steps) throws Exception {
        var collectors = ManagementFactory.getGarbageCollectorMXBeans();
        var pools = ManagementFactory.getMemoryPoolMXBeans();
        Workload.main(steps);
        for (var collector : collectors)
            System.out.println("gc:" + collector.getName() + ":" + collector.getCollectionCount());
        for (var pool : pools) {
            var afterGc = pool.getCollectionUsage();
            System.out.println("max:" + pool.getName() + ":" + pool.getUsage().getMax());
            if (afterGc != null)
                System.out.println("after:" + pool.getName() + ":" + afterGc.getUsed());
        }
        Workload.step("wait", 1);
    }
}
