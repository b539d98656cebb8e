import static java.util.stream.Collectors.toSet;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;

import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.junit.Test;

/** On a node of 6 GB, queue a has 25% and may borrow up to 75%, and queue default has the rest. */
public class QueueTest extends ClusterTest {
    private static ApplicationId applicationOf(Container container) {
        return container.getId().getApplicationAttemptId().getApplicationId();
    }

    /** At a priority of its own, since stock keeps one size for each. */
    private static ContainerRequest laterAsk(long memory) {
        return new ContainerRequest(Client.megabytes(memory), null, null, Priority.newInstance(2));
    }

    private static ContainerRequest sendAsk(Master master, long memory) throws Exception {
        var request = laterAsk(memory);
        master.askInVain(request);
        return request;
    }

    private long usedBy(String queue) throws Exception {
        return client.yarn.getQueueInfo(queue).getQueueStatistics().getAllocatedMemoryMB();
    }

    @Test
    public void queueInfoGivesSharesAndUse() throws Exception {
        Container container = newMaster("a").obtain(Client.megabytes(768));

        QueueInfo info = client.yarn.getQueueInfo("a");
        assertEquals("a", info.getQueueName());
        assertEquals("root.a", info.getQueuePath());
        assertEquals(QueueState.RUNNING, info.getQueueState());
        assertEquals(0.25, info.getCapacity(), 1e-6);
        assertEquals(0.75, info.getMaximumCapacity(), 1e-6);
        assertEquals(0.5, info.getCurrentCapacity(), 1e-6);
        assertEquals(false, info.getPreemptionDisabled());
        assertEquals(768, usedBy("root.a"));
        assertEquals(1, info.getQueueStatistics().getAllocatedContainers());
        assertEquals(applicationOf(container), info.getApplications().get(0).getApplicationId());
    }

    @Test
    public void queuesAreListed() throws Exception {
        var paths = client.yarn.getAllQueues().stream().map(QueueInfo::getQueuePath);
        assertEquals(Set.of("root.a", "root.default"), paths.collect(toSet()));
        assertNull(client.yarn.getQueueInfo("missing"));
    }

    @Test
    public void onlyALeafTakesApplications() {
        assertThrows(YarnException.class, () -> newMaster("missing"));
        assertThrows(YarnException.class, () -> newMaster("root"));
    }

    @Test
    public void movedApplicationTakesItsContainersAndEscapesTheMaximum() throws Exception {
        Master master = newMaster("a");
        ApplicationId id = applicationOf(master.obtain(Client.megabytes(4608)));
        var beyondTheMaximum = sendAsk(master, 512);
        assertEquals("root.a", client.yarn.getApplicationReport(id).getQueue());

        assertThrows(
                YarnException.class, () -> client.yarn.moveApplicationAcrossQueues(id, "missing"));
        client.yarn.moveApplicationAcrossQueues(id, "root.default");
        master.collect(beyondTheMaximum);
        assertEquals("root.default", client.yarn.getApplicationReport(id).getQueue());
        assertEquals(0, usedBy("a"));
        assertEquals(5120, usedBy("default"));
    }

    @Test
    public void raisedPriorityOvertakesAnOlderApplication() throws Exception {
        Master older = newMaster();
        Master younger = newMaster();
        Container inTheWay = older.obtain(Client.megabytes(5120));
        ApplicationId id = applicationOf(younger.obtain(Client.megabytes(1024)));
        sendAsk(older, 5120);
        var request = sendAsk(younger, 5120);

        var raised = Priority.newInstance(5);
        assertEquals(raised, client.yarn.updateApplicationPriority(id, raised));
        assertEquals(raised, client.yarn.getApplicationReport(id).getPriority());
        assertEquals(raised, younger.allocate().getApplicationPriority());

        older.release(inTheWay);
        younger.collect(request);
        assertEquals(List.of(), older.allocate().getAllocatedContainers());
    }

    @Test
    public void borrowerIsWarnedAndThenLosesItsYoungestContainer() throws Exception {
        Master borrower = newMaster();
        borrower.obtain(Client.megabytes(4608));
        Container youngest = borrower.obtain(laterAsk(1536));
        Master owner = newMaster("a");
        var request = sendAsk(owner, 1536);

        var warning = Await.POLITELY.until(
                "a warning", () -> borrower.allocate().getPreemptionMessage(), Objects::nonNull);
        var contract = warning.getContract();
        assertEquals(
                List.of(youngest.getId()),
                contract.getContainers().stream().map(victim -> victim.getId()).toList());
        if (!ENFORCEMENT.equals("stock")) { // Stock gives a number of the smallest containers.
            var owed = contract.getResourceRequest().get(0).getResourceRequest();
            assertEquals(1, owed.getNumContainers());
            assertEquals(1536, owed.getCapability().getMemorySize());
            assertEquals(youngest.getNodeId().getHost(), owed.getResourceName());
        }

        var status = borrower.awaitCompletion();
        assertEquals(youngest.getId(), status.getContainerId());
        assertEquals(ContainerExitStatus.PREEMPTED, status.getExitStatus());
        owner.collect(request);
    }
}
