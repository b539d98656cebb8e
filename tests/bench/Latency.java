import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Times resizes from the request until the node shows the new size, and prints "STEP NANOSECONDS"
 * for each. It does not know which cluster it drives, and never sleeps while the clock runs.
 */
final class Latency {
    private static final Duration WARM_UP = Duration.ofSeconds(20);
    private static final long STEP_MB = 128;
    /** Stock's default heartbeat interval. */
    private static final long HEARTBEAT_MS = 1000;

    private interface Resize {
        Container apply(Container container, Resource target) throws Exception;
    }

    private final Master master;
    private final Random random = new Random(1);
    private Container container;

    private Latency(Master master) throws Exception {
        this.master = master;
        container = master.run(Client.megabytes(256), "sleep 86400");
    }

    public static void main(String[] arguments) throws Exception {
        var configuration = new YarnConfiguration();
        // By default NMClient connects and authenticates anew for every call, which takes longer
        // than the call itself on any of the clusters.
        configuration.setInt(YarnConfiguration.NM_CLIENT_MAX_NM_PROXIES, 1);
        try (var client = new Client(configuration);
                var master = client.becomeMaster("latency", Await.EAGERLY)) {
            var latency = new Latency(master);
            latency.warmUp();
            latency.measure(Integer.parseInt(arguments[0]));
        }
    }

    /** Goes down in many small steps, which need no heartbeat and so warm a slow cluster too. */
    private void warmUp() throws Exception {
        Instant end = Instant.now().plus(WARM_UP);
        while (Instant.now().isBefore(end)) {
            long size = master.maximum.getMemorySize();
            container = master.grow(container, Client.megabytes(size));
            while ((size -= STEP_MB) > 256) {
                container = master.shrinkWithToken(container, Client.megabytes(size));
            }
            container = master.shrink(container, Client.megabytes(256));
        }
    }

    private void measure(int rounds) throws Exception {
        List<Long> beforeGrow = pauses(rounds, HEARTBEAT_MS);
        List<Long> beforeShrink = pauses(rounds, HEARTBEAT_MS);
        // This step waits for no heartbeat, so its phase does not matter.
        List<Long> beforeToken = pauses(rounds, HEARTBEAT_MS / 10);
        for (int round = 0; round < rounds; round++) {
            time("grow", beforeGrow.get(round), master::grow, 1024);
            time("shrink", beforeShrink.get(round), master::shrink, 640);
            time("shrink+token", beforeToken.get(round), master::shrinkWithToken, 256);
        }
    }

    /** Evenly spread and shuffled, so that requests meet every phase of a heartbeat alike. */
    private List<Long> pauses(int count, long spanMs) {
        var pauses = new ArrayList<Long>();
        for (int i = 0; i < count; i++) {
            pauses.add(spanMs * (2 * i + 1) / (2 * count));
        }
        Collections.shuffle(pauses, random);
        return pauses;
    }

    private void time(String step, long pauseMs, Resize resize, long targetMb) throws Exception {
        Resource target = Client.megabytes(targetMb);
        Thread.sleep(pauseMs);
        long start = System.nanoTime();
        container = resize.apply(container, target);
        long elapsed = System.nanoTime() - start;
        System.out.println(step + " " + elapsed);
    }
}
