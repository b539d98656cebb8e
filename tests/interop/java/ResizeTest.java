import static org.apache.hadoop.yarn.api.records.ContainerUpdateType.DECREASE_RESOURCE;
import static org.apache.hadoop.yarn.api.records.ContainerUpdateType.INCREASE_RESOURCE;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Resizes a container of 256 MB in which a process is running. */
public class ResizeTest extends ClusterTest {
    private static final Resource SMALL = Client.megabytes(256);
    private static final Resource LARGE = Client.megabytes(1024);

    @Rule public final TemporaryFolder folder = new TemporaryFolder();

    private Master master;
    private Container container;
    /** Gains a line each time that the container's command starts. */
    private Path pids;
    private ProcessHandle process;

    @Before
    public void startProcess() throws Exception {
        pids = folder.newFile("pids").toPath();
        Path script = folder.newFile("script").toPath();
        Files.writeString(script, "echo $$ >>'" + pids + "'; exec " + IDLE);

        master = newMaster();
        container = master.run(SMALL, "/bin/sh '" + script + "'");
        String pid = Await.POLITELY.until(
                "a pid", () -> Files.readString(pids), text -> text.endsWith("\n"));
        process = ProcessHandle.of(Long.parseLong(pid.strip())).orElseThrow();
    }

    @Test
    public void processKeepsItsPidThroughGrowAndShrink() throws Exception {
        assertSameProcessHas(SMALL);

        Container grown = master.grow(container, LARGE);
        assertSameProcessHas(LARGE);

        Container shrunk = master.shrink(grown, SMALL);
        assertSameProcessHas(SMALL);

        var versions = List.of(container.getVersion(), grown.getVersion(), shrunk.getVersion());
        assertEquals(List.of(0, 1, 2), versions);
    }

    @Test
    public void shrinkTokenMayBeTakenToTheNode() throws Exception {
        master.shrinkWithToken(master.grow(container, LARGE), SMALL);
        assertSameProcessHas(SMALL);
    }

    @Test
    public void vcoresChangeAndMemoryRoundsUp() throws Exception {
        master.grow(container, Resource.newInstance(300, 2));
        assertSameProcessHas(Resource.newInstance(384, 2));
    }

    @Test
    public void growWaitsForRoom() throws Exception {
        Container neighbour = master.run(Client.megabytes(3584), IDLE);
        master.rm.requestContainerUpdate(
                container, Master.change(container, INCREASE_RESOURCE, LARGE));
        AllocateResponse whileFull = master.rm.allocate(0);
        assertEquals(List.of(), whileFull.getUpdatedContainers());
        assertEquals(List.of(), whileFull.getUpdateErrors());

        master.rm.releaseAssignedContainer(neighbour.getId());
        var grant = master.next("the grow", AllocateResponse::getUpdatedContainers);
        assertEquals(INCREASE_RESOURCE, grant.getUpdateType());
        master.nm.updateContainerResource(grant.getContainer());
        master.awaitSize(grant.getContainer());
        assertSameProcessHas(LARGE);
    }

    @Test
    public void supersededTokenIsRefused() throws Exception {
        Container grown = master.grow(container, LARGE);
        master.shrink(grown, SMALL);

        assertThrows(YarnException.class, () -> master.nm.updateContainerResource(grown));
        assertSameProcessHas(SMALL);
    }

    @Test
    public void growIsGrantedInTheSameReply() throws Exception {
        onlyOnElastane("stock grants on a node's heartbeat");
        master.rm.requestContainerUpdate(
                container, Master.change(container, INCREASE_RESOURCE, LARGE));

        var updates = master.rm.allocate(0).getUpdatedContainers();
        assertEquals(1, updates.size());
        assertEquals(LARGE, updates.get(0).getContainer().getResource());
    }

    @Test
    public void shrinkIsInForceWhenTheMasterHearsOfIt() throws Exception {
        onlyOnElastane("stock tells the master before the node");
        master.negotiate(master.grow(container, LARGE), DECREASE_RESOURCE, SMALL);
        assertSameProcessHas(SMALL);
    }

    private void assertSameProcessHas(Resource size) throws Exception {
        long bytes = size.getMemorySize() << 20;
        switch (ENFORCEMENT) {
            case "cgroup v1" -> assertEquals(bytes, Cgroups.memoryLimitV1(process.pid()));
            case "cgroup v2" -> assertEquals(bytes, Cgroups.memoryLimitV2(process.pid()));
            case "sampling", "stock" -> {} // The kernel holds no limit.
            default -> throw new IllegalArgumentException("unknown enforcement " + ENFORCEMENT);
        }

        var status = master.status(container);
        assertEquals(size, status.getCapability());
        assertEquals(ContainerState.RUNNING, status.getState());
        assertTrue(process.isAlive());
        assertEquals(List.of(Long.toString(process.pid())), Files.readAllLines(pids));
    }
}
