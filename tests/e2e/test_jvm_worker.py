"""A real JVM that follows the advice in docs/resizing.md."""

import re
import subprocess
from pathlib import Path

from tools.cluster import ROOT

SOURCE = Path(__file__).with_name("harness") / "CacheWorker.java"


def test_jvm_with_the_documented_options_shrinks_and_grows_under_load(cluster, tmp_path):
    [options] = re.findall(r"^-Xmx.*", (ROOT / "docs/resizing.md").read_text(), re.MULTILINE)
    subprocess.run(["javac", "-d", tmp_path, SOURCE], check=True)
    java = ["java", *options.split(), "-cp", tmp_path, SOURCE.stem]

    with cluster.background("elastane", "run", "--memory=1g", "--", *java) as run:
        container = run.stderr.readline().split()[1]
        assert run.stdout.readline() == "616\n"
        for memory, cache_mb in ("256m", 104), ("1g", 616):
            cluster.elastane("resize", container, "--memory", memory)
            assert f"{cache_mb}\n" in run.stdout, run.stderr.read()
