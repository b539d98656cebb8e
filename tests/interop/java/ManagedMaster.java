import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** The master that ApplicationTest has a node launch. Its token comes from the token file. */
final class ManagedMaster {
    private ManagedMaster() {}

    public static void main(String[] arguments) throws Exception {
        try (var master = new Master(new YarnConfiguration(), Await.POLITELY)) {
            master.run(Client.megabytes(128), "exit " + arguments[0]);
            int status = master.awaitCompletion().getExitStatus();
            master.setFinalMessage("worker exited with " + status);
        }
    }
}
