import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;

/** Reads a process's limits from the kernel. */
final class Cgroups {
    private Cgroups() {}

    static long memoryLimitV1(long pid) throws IOException {
        Predicate<List<String>> mount = fields -> fields.contains("cgroup")
                && hasMemory(fields.get(fields.size() - 1));
        return read(directory(pid, Cgroups::hasMemory, mount).resolve("memory.limit_in_bytes"));
    }

    static long memoryLimitV2(long pid) throws IOException {
        Predicate<List<String>> mount = fields -> fields.contains("cgroup2");
        return read(directory(pid, String::isEmpty, mount).resolve("memory.max"));
    }

    private static boolean hasMemory(String commaSeparated) {
        return List.of(commaSeparated.split(",")).contains("memory");
    }

    private static Path directory(
            long pid, Predicate<String> controllers, Predicate<List<String>> mountFields)
            throws IOException {
        // Each line is hierarchy:controllers:path.
        String cgroup = Files.readAllLines(Path.of("/proc/" + pid + "/cgroup")).stream()
                .map(line -> line.split(":", 3))
                .filter(fields -> controllers.test(fields[1]))
                .findFirst()
                .orElseThrow()[2];
        List<String> mount = Files.readAllLines(Path.of("/proc/self/mountinfo")).stream()
                .map(line -> List.of(line.split(" ")))
                .filter(mountFields)
                .findFirst()
                .orElseThrow();
        Path mountedSubtree = Path.of(mount.get(3));
        Path mountPoint = Path.of(mount.get(4));
        return mountPoint.resolve(mountedSubtree.relativize(Path.of(cgroup)));
    }

    private static long read(Path file) throws IOException {
        return Long.parseLong(Files.readString(file).strip());
    }
}
