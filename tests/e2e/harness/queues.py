"""The queue file, and what the commands say about queues."""

import textwrap

from .messages import application_name

ONE_QUEUE = "queues: {default: {}}"


def size(memory_mb, vcores=1, **more):
    """As the commands' JSON has it."""
    return {"memory_mb": memory_mb, "vcores": vcores, **more}


NOTHING = size(0, 0)


class Queues:
    def __init__(self, cluster):
        self.cluster = cluster
        self.file = cluster.directory / "queues.yaml"

    def write(self, text):
        self.file.write_text(textwrap.dedent(text).strip() + "\n")

    def refresh(self, text, **options):
        self.write(text)
        return self.cluster.run("rmadmin", "refreshQueues", **options)

    def listing(self):
        return {row.pop("queue"): row for row in self.cluster.listing("queues")}

    def why(self, app):
        """What `elastane why` says, which must also be the application's diagnostics."""
        sentence = self.cluster.elastane("why", application_name(app)).stdout.removesuffix("\n")
        assert self.cluster.report(app).diagnostics == sentence
        return sentence
