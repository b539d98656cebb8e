import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.util.EnumSet;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.junit.Test;

/** The lives of applications and containers. */
public class ApplicationTest extends ClusterTest {
    @Test
    public void managedMasterRunsAContainerAndFinishes() throws Exception {
        var environment = Map.of(
                "CLASSPATH", System.getProperty("java.class.path"),
                "JAVA_HOME", System.getProperty("java.home"));
        ApplicationId id = submit(
                "{{JAVA_HOME}}/bin/java -Xmx256m ManagedMaster 7 ><LOG_DIR>/output 2>&1",
                environment);

        ApplicationReport report = client.awaitState(id, YarnApplicationState.FINISHED);
        assertEquals(FinalApplicationStatus.SUCCEEDED, report.getFinalApplicationStatus());
        assertEquals("worker exited with 7", report.getDiagnostics());
    }

    @Test
    public void masterThatExitsFailsItsApplication() throws Exception {
        var report = client.awaitState(submit("exit 42", Map.of()), YarnApplicationState.FAILED);
        assertEquals(FinalApplicationStatus.FAILED, report.getFinalApplicationStatus());
        assertTrue(report.getDiagnostics(), report.getDiagnostics().matches("(?s).*\\b42\\b.*"));
    }

    @Test
    public void submitReportListAndKill() throws Exception {
        ApplicationId id = submit(IDLE, Map.of());
        ApplicationReport report = client.awaitState(id, YarnApplicationState.ACCEPTED);
        assertEquals(name.getMethodName(), report.getName());
        assertEquals(System.getProperty("user.name"), report.getUser());
        assertTrue(report.getQueue(), report.getQueue().matches("(root\\.)?default"));
        assertTrue(isListed(id, YarnApplicationState.ACCEPTED));
        assertFalse(isListed(id, YarnApplicationState.KILLED));

        client.yarn.killApplication(id);
        report = client.awaitState(id, YarnApplicationState.KILLED);
        assertEquals(FinalApplicationStatus.KILLED, report.getFinalApplicationStatus());
        assertFalse(isListed(id, YarnApplicationState.ACCEPTED));
        assertTrue(isListed(id, YarnApplicationState.KILLED));
    }

    @Test
    public void oneContainerMayFillTheNode() throws Exception {
        Resource node = Resource.newInstance(4096, 4);
        Master master = newMaster();
        assertEquals(node, master.maximum);
        assertEquals(node, master.obtain(node).getResource());

        var report = client.yarn.getNodeReports().get(0);
        assertEquals(node, report.getCapability());
        assertEquals(node, report.getUsed());
    }

    @Test
    public void stoppedContainerIsKilledByItsMaster() throws Exception {
        Master master = newMaster();
        Container container = master.run(Client.megabytes(128), IDLE);
        master.nm.stopContainer(container.getId(), container.getNodeId());

        var status = master.awaitCompletion();
        assertEquals(container.getId(), status.getContainerId());
        assertEquals(ContainerState.COMPLETE, status.getState());
        assertEquals(ContainerExitStatus.KILLED_BY_APPMASTER, status.getExitStatus());
    }

    @Test
    public void releasedContainerIsAborted() throws Exception {
        Master master = newMaster();
        master.rm.releaseAssignedContainer(master.run(Client.megabytes(128), IDLE).getId());
        assertEquals(ContainerExitStatus.ABORTED, master.awaitCompletion().getExitStatus());
    }

    private ApplicationId submit(String command, Map<String, String> environment) throws Exception {
        var master = Client.command(command, environment);
        return client.yarn.submitApplication(
                client.draft(name.getMethodName(), master, Client.megabytes(1024)));
    }

    private boolean isListed(ApplicationId id, YarnApplicationState state) throws Exception {
        return client.yarn.getApplications(EnumSet.of(state)).stream()
                .anyMatch(report -> report.getApplicationId().equals(id));
    }
}
