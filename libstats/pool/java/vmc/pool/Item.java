package vmc.pool;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A closure version or a jar, as it lies in the pool: its refs to strings, then its data. */
final class Item {
    final Shape shape;
    final int mapClass, refCount;
    final long id, version;
    /** The buffer that the pool watches, if the item is mapped. */
    final ByteBuffer body;

    private Item(long[] facts, ByteBuffer body) {
        shape = Shape.numbered(facts[0]);
        mapClass = (int)facts[1];
        refCount = (int)facts[2];
        id = facts[3];
        version = facts[4];
        this.body = body.order(ByteOrder.nativeOrder());
    }

    private static long[] factsOf(long hold) {
        long[] facts = new long[5];
        Native.describe(hold, facts);
        return facts;
    }

    /** Valid until the caller releases the hold. */
    static Item borrow(long hold) {
        return new Item(factsOf(hold), Native.borrow(hold));
    }

    /** Valid while it is reachable. Ends the hold, also if it throws. */
    static Item map(long hold) {
        long[] facts = null;
        try {
            facts = factsOf(hold);
        } finally {
            if (facts == null)
                Native.release(hold);
        }
        return new Item(facts, Native.map(hold));
    }

    int refAt(int index) {
        return body.getInt(index * Integer.BYTES);
    }

    int dataOffset() {
        return refCount * Integer.BYTES;
    }

    /**
     * Call after reading strings, which lie outside the body. HotSpot keeps an argument reachable
     * up to the call, even once it is inlined; Java 8 has no Reference.reachabilityFence.
     */
    static void keepReachable(Item item) {
    }
}
