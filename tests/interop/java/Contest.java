import java.security.PrivilegedExceptionAction;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Lets greedy masters compete, and prints how many containers each holds in the steady state.
 *
 * <p>Usage: Contest churn|hold USER,QUEUE,PRIORITY,MEMORY,VCORES...
 *
 * <p>The masters arrive in that order, and each takes what it can before the next. With churn, the
 * oldest container then ends, over and over. No container is started.
 */
final class Contest {
    private static final int BACKLOG = 100;
    private static final int TURNOVERS_TO_CONVERGE = 2;
    /** How long a ResourceManager that grants on heartbeats gets to hand out free room. */
    private static final Duration LULL = Duration.ofMillis(200);
    /** Longer than the grace of preemption. */
    private static final Duration LONG_LULL = Duration.ofSeconds(3);

    private record Rival(Client client, Master master, ContainerRequest request) {}

    private record Holding(Rival rival, ContainerId container) {}

    private final List<Rival> rivals = new ArrayList<>();
    private final Deque<Holding> holdings = new ArrayDeque<>(); // oldest first
    private Instant lastChange = Instant.now();
    private long mostMemory; // that was ever held; reaching it again shows that no more will come

    private void enter(String description) throws Exception {
        String[] fields = description.split(",");
        var size = Resource.newInstance(Long.parseLong(fields[3]), Integer.parseInt(fields[4]));
        var request = new ContainerRequest(size, null, null, Priority.newInstance(1));
        PrivilegedExceptionAction<Rival> submit = () -> {
            var client = new Client(new YarnConfiguration());
            Master master = client.becomeMaster(
                    description, fields[1], Integer.parseInt(fields[2]), Await.POLITELY);
            return new Rival(client, master, request);
        };
        Rival rival = UserGroupInformation.createRemoteUser(fields[0]).doAs(submit);
        for (int i = 0; i < BACKLOG; i++) {
            rival.master.rm.addContainerRequest(rival.request);
        }
        rivals.add(rival);
        lastChange = Instant.now();
        Await.POLITELY.until("a lull", this::poll, shares -> !holdings.isEmpty() && isCalm(LULL));
    }

    /** Has each master call allocate, and returns how many containers each then holds. */
    private List<Long> poll() throws Exception {
        for (Rival rival : rivals) {
            var response = rival.master.rm.allocate(0);
            for (var container : response.getAllocatedContainers()) {
                holdings.add(new Holding(rival, container.getId()));
                // This has the client send its count again, which tops the backlog up.
                rival.master.rm.removeContainerRequest(rival.request);
                rival.master.rm.addContainerRequest(rival.request);
                lastChange = Instant.now();
            }
            for (var status : response.getCompletedContainersStatuses()) {
                holdings.remove(new Holding(rival, status.getContainerId()));
                lastChange = Instant.now();
            }
        }
        return rivals.stream()
                .map(rival -> holdings.stream().filter(held -> held.rival == rival).count())
                .toList();
    }

    private long memory() {
        return holdings.stream()
                .mapToLong(held -> held.rival.request.getCapability().getMemorySize())
                .sum();
    }

    private boolean isCalm(Duration lull) {
        return Instant.now().isAfter(lastChange.plus(lull));
    }

    private List<Long> endOldest() throws Exception {
        mostMemory = Math.max(mostMemory, memory());
        Holding oldest = holdings.getFirst();
        oldest.rival.master.rm.releaseAssignedContainer(oldest.container);
        var briskly = new Await(Duration.ofMillis(2));
        briskly.until("a container to end", this::poll, shares -> !holdings.contains(oldest));
        return briskly.until(
                "its room to be used",
                this::poll,
                shares -> memory() >= mostMemory || isCalm(LULL));
    }

    /** Returns the shares after each of as many ends as there are containers. */
    private List<List<Long>> turnOver() throws Exception {
        var seen = new ArrayList<List<Long>>();
        for (int left = holdings.size(); left > 0; left--) {
            seen.add(endOldest());
        }
        return seen;
    }

    /** Unequal sizes keep the shares in motion, so the steady state is the commonest. */
    private List<Long> churn() throws Exception {
        for (int i = 0; i < TURNOVERS_TO_CONVERGE; i++) {
            turnOver();
        }
        var seen = turnOver();
        System.err.println("shares during the last turnover: " + seen);
        return Collections.max(seen, Comparator.comparing(s -> Collections.frequency(seen, s)));
    }

    private List<Long> hold() throws Exception {
        return Await.POLITELY.until(
                "all to hold steady shares",
                this::poll,
                shares -> !shares.contains(0L) && isCalm(LONG_LULL));
    }

    private void finish() throws Exception {
        for (Rival rival : rivals) {
            rival.master.close();
        }
        rivals.get(0).client.awaitIdleNode();
    }

    public static void main(String[] arguments) throws Exception {
        var contest = new Contest();
        try {
            for (int i = 1; i < arguments.length; i++) {
                contest.enter(arguments[i]);
            }
            System.out.println(arguments[0].equals("churn") ? contest.churn() : contest.hold());
        } finally {
            contest.finish();
        }
    }
}
