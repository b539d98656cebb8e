import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.Map;
import org.apache.hadoop.yarn.api.protocolrecords.ReservationListRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.junit.Test;

/** Errors arrive as the exception classes that stock clients act on, and are not retried. */
public class ErrorTest extends ClusterTest {
    @Test
    public void unknownApplication() {
        var id = ApplicationId.newInstance(1, 1);
        assertThrows(
                ApplicationNotFoundException.class, () -> client.yarn.getApplicationReport(id));
        assertThrows(ApplicationNotFoundException.class, () -> client.yarn.killApplication(id));
    }

    @Test
    public void oversizedAsk() throws Exception {
        Master master = newMaster();
        var size = Client.megabytes(master.maximum.getMemorySize() + 1);
        assertThrows(InvalidResourceRequestException.class, () -> master.obtain(size));
    }

    @Test
    public void oversizedMaster() throws Exception {
        var draft = client.draft("huge", Client.command(IDLE, Map.of()), Client.megabytes(1 << 20));
        assertThrows(
                InvalidResourceRequestException.class, () -> client.yarn.submitApplication(draft));
    }

    @Test
    public void containerUnknownToTheNode() throws Exception {
        Master master = newMaster();
        Container known = master.obtain(Client.megabytes(128));
        var unknown = ContainerId.newContainerId(known.getId().getApplicationAttemptId(), 999);

        var error = assertThrows(
                YarnException.class,
                () -> master.nm.getContainerStatus(unknown, known.getNodeId()));
        assertTrue(error.getMessage(), error.getMessage().contains(unknown.toString()));
    }

    @Test
    public void unservedMethodIsNamed() {
        onlyOnElastane("stock serves every method");
        var request = ReservationListRequest.newInstance("default", "");
        var error = assertThrows(Exception.class, () -> client.yarn.listReservations(request));
        assertTrue(error.getMessage(), error.getMessage().contains("listReservations"));
    }
}
