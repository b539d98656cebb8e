import static org.apache.hadoop.yarn.api.records.ContainerUpdateType.DECREASE_RESOURCE;
import static org.apache.hadoop.yarn.api.records.ContainerUpdateType.INCREASE_RESOURCE;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.UpdateContainerError;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.junit.Before;
import org.junit.Test;

/** A bad change is refused in the reply to the allocate call that carries it. */
public class BadChangeTest extends ClusterTest {
    private static final Resource SMALLER = Client.megabytes(256);
    private static final Resource SIZE = Client.megabytes(512);
    private static final Resource LARGER = Client.megabytes(1024);

    private Master master;
    private Container container;

    @Before
    public void startContainer() throws Exception {
        master = newMaster();
        container = master.run(SIZE, IDLE);
    }

    @Test
    public void unknownContainer() throws Exception {
        assertRefused(growOfUnknownContainer(), "INVALID_CONTAINER_ID", -1);
    }

    @Test
    public void foreignContainer() throws Exception {
        onlyOnElastane("stock ignores the change without a word");
        Container foreign = newMaster().run(SIZE, IDLE);
        var change = Master.change(foreign, INCREASE_RESOURCE, LARGER);
        assertRefused(change, "INVALID_CONTAINER_ID", -1);
    }

    @Test
    public void wrongVersion() throws Exception {
        Container grown = master.grow(container, LARGER);
        for (int version : List.of(0, 2)) {
            var change = Master.change(grown, DECREASE_RESOURCE, SMALLER);
            change.setContainerVersion(version);
            assertRefused(change, "INCORRECT_CONTAINER_VERSION_ERROR", 1);
        }
    }

    @Test
    public void sizeOutOfRange() throws Exception {
        var changes = List.of(
                grow(Client.megabytes(master.maximum.getMemorySize() + 1)),
                grow(Resource.newInstance(1024, master.maximum.getVirtualCores() + 1)),
                Master.change(container, DECREASE_RESOURCE, Client.megabytes(-128)),
                Master.change(container, DECREASE_RESOURCE, Resource.newInstance(256, -1)));
        for (var change : changes) {
            assertRefused(change, "RESOURCE_OUTSIDE_ALLOWED_RANGE", 0);
        }
    }

    @Test
    public void increaseThatIsSmallerOrDecreaseThatIsLarger() throws Exception {
        onlyOnElastane("stock does not check a change's direction");
        for (var change : List.of(
                grow(SMALLER), Master.change(container, DECREASE_RESOURCE, LARGER))) {
            String reason = refusalOf(change, master.allocateUnchecked(change)).getReason();
            assertTrue(reason, reason.startsWith("WRONG_DIRECTION: "));
        }
        assertEquals(SIZE, master.status(container).getCapability());
    }

    @Test
    public void secondChangeToOneContainer() throws Exception {
        var second = grow(Client.megabytes(2048));
        AllocateResponse reply = master.allocateUnchecked(grow(LARGER), second);

        assertEquals("UPDATE_OUTSTANDING_ERROR", refusalOf(second, reply).getReason());
        assertGranted(LARGER, reply);
    }

    @Test
    public void otherChangesGoAhead() throws Exception {
        var bad = growOfUnknownContainer();
        AllocateResponse reply = master.allocateUnchecked(bad, grow(LARGER));

        assertEquals("INVALID_CONTAINER_ID", refusalOf(bad, reply).getReason());
        assertGranted(LARGER, reply);
    }

    private UpdateContainerRequest grow(Resource target) {
        return Master.change(container, INCREASE_RESOURCE, target);
    }

    private UpdateContainerRequest growOfUnknownContainer() {
        var unknown = ContainerId.newContainerId(container.getId().getApplicationAttemptId(), 999);
        return UpdateContainerRequest.newInstance(0, unknown, INCREASE_RESOURCE, LARGER, null);
    }

    private void assertRefused(UpdateContainerRequest change, String reason, int currentVersion)
            throws Exception {
        AllocateResponse reply = master.allocateUnchecked(change);
        UpdateContainerError error = refusalOf(change, reply);
        assertEquals(reason, error.getReason());
        assertEquals(currentVersion, error.getCurrentContainerVersion());
        assertEquals(List.of(), reply.getUpdatedContainers());
    }

    /** The reply's only error, which must quote the change. */
    private static UpdateContainerError refusalOf(
            UpdateContainerRequest change, AllocateResponse reply) {
        var errors = reply.getUpdateErrors();
        var quoted = errors.stream().map(UpdateContainerError::getUpdateContainerRequest).toList();
        assertEquals(List.of(change), quoted);
        return errors.get(0);
    }

    /** The grant is in this reply or a later one. */
    private void assertGranted(Resource size, AllocateResponse reply) throws Exception {
        var updates = reply.getUpdatedContainers();
        if (updates.isEmpty()) {
            updates = Await.POLITELY.until(
                    "the grant",
                    () -> master.allocateUnchecked().getUpdatedContainers(),
                    news -> !news.isEmpty());
        }
        assertEquals(container.getId(), updates.get(0).getContainer().getId());
        assertEquals(size, updates.get(0).getContainer().getResource());
    }
}
