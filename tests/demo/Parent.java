/** Ends a demo JVM when the script that started it is gone, however that came about. */
final class Parent {
    private Parent() {
    }

    static void exitWithIt() {
        ProcessHandle.current().parent().ifPresent(
            parent -> parent.onExit().thenRun(() -> Runtime.getRuntime().halt(0)));
    }
}
