import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest.ContainerRequestBuilder;
import org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException;
import org.junit.Test;

/** What a master can say in its asks. The node has 6 GB and two licences. */
public class AskTest extends ClusterTest {
    private static final String LICENCE = "example.com/licence";
    /** A host with no node. It is an address, so that the client does not look it up. */
    private static final String OTHER_HOST = "127.0.0.2";

    private static ContainerRequestBuilder ask(long memory) {
        return ContainerRequest.newBuilder()
                .capability(Client.megabytes(memory))
                .priority(Priority.newInstance(1));
    }

    private static ContainerRequest onHost(String host, boolean relaxed) {
        return ask(256).nodes(new String[] {host}).relaxLocality(relaxed).build();
    }

    private static ContainerRequest onlyInRack(String rack) {
        return ask(256).racks(new String[] {rack}).relaxLocality(false).build();
    }

    private static Resource withLicences(long count) {
        return Resource.newInstance(256, 1, Map.of(LICENCE, count));
    }

    private String host() throws Exception {
        return client.yarn.getNodeReports().get(0).getNodeId().getHost();
    }

    /** The queue is FIFO, so an ask that could be served would go before a later application's. */
    private void assertPassedOver(Master master, ContainerRequest request) throws Exception {
        master.askInVain(request);
        newMaster().obtain(Client.megabytes(128));
        assertEquals(List.of(), master.allocate().getAllocatedContainers());
    }

    @Test
    public void strictAskGetsItsHost() throws Exception {
        assertEquals(host(), newMaster().obtain(onHost(host(), false)).getNodeId().getHost());
    }

    @Test
    public void strictAskTakesNoOtherHost() throws Exception {
        assertPassedOver(newMaster(), onHost(OTHER_HOST, false));
    }

    @Test
    public void relaxedAskTakesAnotherHost() throws Exception {
        assertEquals(host(), newMaster().obtain(onHost(OTHER_HOST, true)).getNodeId().getHost());
    }

    @Test
    public void strictAskKeepsToItsRack() throws Exception {
        assertEquals(host(), newMaster().obtain(onlyInRack("/default-rack")).getNodeId().getHost());
        assertPassedOver(newMaster(), onlyInRack("/other-rack"));
    }

    @Test
    public void blacklistedHostIsAvoidedUntilItIsTakenOff() throws Exception {
        Master master = newMaster();
        var request = ask(256).build();
        master.rm.updateBlacklist(List.of(host()), null);
        assertPassedOver(master, request);

        master.rm.updateBlacklist(null, List.of(host()));
        assertEquals(host(), master.collect(request).getNodeId().getHost());
    }

    @Test
    public void requestIdsKeepSizesApartAtOnePriority() throws Exception {
        Master master = newMaster();
        Map<Long, Long> wanted = Map.of(7L, 256L, 8L, 512L, 1L << 40, 1024L);
        wanted.forEach((id, memory) ->
                master.rm.addContainerRequest(ask(memory).allocationRequestId(id).build()));

        var granted = new HashMap<Long, Long>();
        for (Container container : master.gather(wanted.size())) {
            long memory = container.getResource().getMemorySize();
            granted.put(container.getAllocationRequestId(), memory);
        }
        assertEquals(wanted, granted);
    }

    /** Returns a master that has waited for 2 GB where 1 GB is free, and is about to withdraw. */
    private Master withdrawing() throws Exception {
        newMaster().obtain(Client.megabytes(5120));
        Master master = newMaster();
        var large = ask(2048).build();
        master.askInVain(large);
        master.rm.removeContainerRequest(large);
        return master;
    }

    @Test
    public void waitingAskCanBeMadeSmaller() throws Exception {
        Master master = withdrawing();
        master.allocate();
        assertEquals(Client.megabytes(1024), master.obtain(ask(1024).build()).getResource());
    }

    @Test
    public void waitingAskCanBeMadeSmallerInOneCall() throws Exception {
        onlyOnElastane("on stock, the 0 for the old size comes last and cancels the new ask");
        assertEquals(Client.megabytes(1024), withdrawing().obtain(ask(1024).build()).getResource());
    }

    @Test
    public void waitingAskCanBeMadeLarger() throws Exception {
        Master hog = newMaster();
        Container inTheWay = hog.obtain(Client.megabytes(5120));
        Master master = newMaster();
        var small = ask(2048).build();
        master.askInVain(small);

        var large = ask(3072).build();
        master.rm.removeContainerRequest(small);
        master.askInVain(large);

        hog.release(inTheWay);
        assertEquals(Client.megabytes(3072), master.collect(large).getResource());
    }

    @Test
    public void namedResourceIsCounted() throws Exception {
        Master holder = newMaster();
        Container both = holder.obtain(withLicences(2));
        assertEquals(2, both.getResource().getResourceValue(LICENCE));

        Master master = newMaster();
        var request = ask(256).capability(withLicences(1)).build();
        master.askInVain(request);

        holder.release(both);
        assertEquals(withLicences(1), master.collect(request).getResource());
    }

    @Test
    public void moreOfANamedResourceThanAnyNodeHasIsRefused() throws Exception {
        Master master = newMaster();
        assertThrows(InvalidResourceRequestException.class, () -> master.obtain(withLicences(3)));
    }
}
