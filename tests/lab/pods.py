"""A pod as the runtime sees it: the labels and annotations that a kubelet would write."""

import uuid
from dataclasses import dataclass, field

IMAGE = "lab.invalid/busybox:1"
POD_UID = "io.kubernetes.pod.uid"
POD_NAME = "io.kubernetes.pod.name"
POD_NAMESPACE = "io.kubernetes.pod.namespace"
CONTAINER_NAME = "io.kubernetes.container.name"


def padding(size: int) -> dict[str, str]:
    """An annotation that adds about `size` bytes to a list."""
    return {"lab.invalid/padding": "x" * size} if size else {}


@dataclass
class Pod:
    name: str
    namespace: str = "default"
    annotations: dict[str, str] = field(default_factory=dict)
    source: str = "api"  # "file" for a static pod
    labelled: bool = True  # False for items that no kubelet made
    uid: str = field(default_factory=lambda: str(uuid.uuid4()))
    labels: dict[str, str] = field(default_factory=dict)

    def metadata(self, attempt: int) -> dict[str, object]:
        return {"name": self.name, "uid": self.uid, "namespace": self.namespace, "attempt": attempt}

    def sandbox_labels(self) -> dict[str, str]:
        if not self.labelled:
            return {}
        return {POD_UID: self.uid, POD_NAME: self.name, POD_NAMESPACE: self.namespace} | self.labels

    def sandbox_annotations(self) -> dict[str, str]:
        source = {"kubernetes.io/config.source": self.source} if self.labelled else {}
        return source | self.annotations

    def container_labels(self, name: str) -> dict[str, str]:
        return self.sandbox_labels() | {CONTAINER_NAME: name} if self.labelled else {}
