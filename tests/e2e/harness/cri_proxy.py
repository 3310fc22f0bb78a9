"""In front of a real runtime, for the faults that it cannot be made to have."""

import grpc

from .fake_cri import FakeCri, Refusal


class CriProxy(FakeCri):
    """Hooks work as on the fake. Whatever they let through goes to the node's runtime."""

    def __init__(self, socket, node):
        super().__init__(socket)
        self._node = node

    def pass_on(self):
        """Call this after the other hooks have been added."""
        for method in ("Version", "ListContainers", "ListPodSandbox", "ContainerStatus",
                       "PodSandboxStatus", "RemoveContainer", "StopPodSandbox", "RemovePodSandbox"):
            self.before(method, lambda request, method=method: self._forward(method, request))

    def _forward(self, method, request):
        try:
            return self._node.cri.call(method, request)
        except grpc.RpcError as error:
            raise Refusal(error.code().name, error.details())
