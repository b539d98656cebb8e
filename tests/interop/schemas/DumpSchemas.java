import java.util.LinkedHashSet;
import java.util.Set;
import org.apache.hadoop.thirdparty.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.FileDescriptor;

/** Writes the schemas of the named generated classes, and all that they import, to stdout. */
final class DumpSchemas {
    private DumpSchemas() {}

    public static void main(String[] classNames) throws Exception {
        Set<FileDescriptor> files = new LinkedHashSet<>();
        for (String name : classNames) {
            Object file = Class.forName(name).getMethod("getDescriptor").invoke(null);
            add((FileDescriptor) file, files);
        }
        var set = FileDescriptorSet.newBuilder();
        files.forEach(file -> set.addFile(file.toProto()));
        set.build().writeTo(System.out);
        System.out.flush();
    }

    private static void add(FileDescriptor file, Set<FileDescriptor> files) {
        file.getDependencies().forEach(dependency -> add(dependency, files));
        files.add(file);
    }
}
