import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Properties;

/**
 * A cache that follows its container's size, and keeps replacing its entries. It prints its size in
 * MB each time that it has replaced them all.
 */
public class CacheWorker {
    static final int ENTRY_BYTES = 64 << 10;
    static final int ENTRIES_PER_MB = 16;
    static final int JVM_MB = 100;

    static long budgetMb() throws IOException {
        Properties size = new Properties();
        try (Reader file = Files.newBufferedReader(Path.of(System.getenv("ELASTANE_SIZE_FILE")))) {
            size.load(file);
        }
        return Long.parseLong(size.getProperty("target_memory_mb", size.getProperty("memory_mb")));
    }

    public static void main(String[] arguments) throws IOException {
        ArrayDeque<byte[]> cache = new ArrayDeque<>();
        long replaced = 0;
        while (true) {
            long wanted = (budgetMb() - JVM_MB) * 2 / 3 * ENTRIES_PER_MB;
            if (cache.size() > wanted) {
                while (cache.size() > wanted) {
                    cache.remove();
                }
                System.gc();
                replaced = 0;
            }

            cache.add(new byte[ENTRY_BYTES]);
            if (cache.size() > wanted) {
                cache.remove();
                if (++replaced % wanted == 0) {
                    System.out.println(wanted / ENTRIES_PER_MB);
                }
            }
        }
    }
}
