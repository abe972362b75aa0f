/** The demo's Tomcat without its own client. Prints the port. Argument: FOLDER. */
public final class ServedShop {
    public static void main(String[] arguments) throws Exception {
        System.out.println(Shop.serve(arguments[0], 0));
        System.in.read();
    }
}
