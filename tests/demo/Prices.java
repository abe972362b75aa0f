import java.util.HashMap;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Random;
import vmc.pool.SharedPool;

/** One JVM republishes each region's price table; the tills price baskets from the newest. */
public final class Prices {
    private static final String[] REGIONS = {"eu", "us"};
    private static final int ARTICLES = 2000;
    private static final Random RANDOM = new Random(1);

    public static void main(String[] arguments) throws Exception {
        Parent.exitWithIt();
        SharedPool pool = SharedPool.open("prices");
        if (arguments[0].equals("publish"))
            publish(pool);
        else
            sell(pool, arguments[1]);
    }

    private static void publish(SharedPool pool) throws InterruptedException {
        pool.create("tax/rates", new HashMap<>(Map.of("eu", 0.21, "us", 0.07)));
        for (;; Thread.sleep(500)) {
            for (String region : REGIONS) {
                Map<String, String> prices = new HashMap<>();
                for (int article = 0; article < ARTICLES; article++)
                    prices.put("article-" + article, Integer.toString(RANDOM.nextInt(100000)));
                pool.create("prices/" + region + "/today", prices);
            }
        }
    }

    private static void sell(SharedPool pool, String region) throws InterruptedException {
        for (;; Thread.sleep(300)) {
            try {
                System.out.println(priceBasket(pool, region));
            } catch (NoSuchElementException notPublishedYet) {
                System.out.println("closed");
            }
        }
    }

    private static double priceBasket(SharedPool pool, String region) {
        Map<String, String> prices = pool.mapStrings("prices/" + region + "/today");
        long cents = 0;
        for (int line = 0; line < 20; line++)
            cents += Long.parseLong(prices.get("article-" + RANDOM.nextInt(ARTICLES)));
        return cents * (1 + (Double)((Map<?, ?>)pool.copy("tax/rates")).get(region));
    }
}
