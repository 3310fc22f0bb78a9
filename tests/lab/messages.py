"""The messages of cri.proto, compiled on import so that no generated code is kept."""

import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

Message = Any

CREATED, RUNNING, EXITED, UNKNOWN = range(4)
READY, NOTREADY = range(2)

SERVICE = "/runtime.v1.RuntimeService/"


def _compile() -> SimpleNamespace:
    with tempfile.NamedTemporaryFile() as output:
        subprocess.run(["protoc", f"--descriptor_set_out={output.name}", "cri.proto"],
                       cwd=Path(__file__).parent, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read()).file
    classes = message_factory.GetMessages(files)
    return SimpleNamespace(**{name.rpartition(".")[2]: cls for name, cls in classes.items()})


pb = _compile()
