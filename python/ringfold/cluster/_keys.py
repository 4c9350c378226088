"""A TLS key for one job. Whoever can read it can run code as the user."""

import os
from pathlib import Path

from distributed import Security

from ringfold._errors import Error

_KEY = "key.pem"
_CERTIFICATE = "certificate.pem"


def make_keys(folder: Path) -> Security:
    security = Security.temporary()
    for name, content in ((_KEY, security.tls_worker_key), (_CERTIFICATE, security.tls_ca_file)):
        descriptor = os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w") as file:
            if os.fstat(descriptor).st_mode & 0o077:
                raise Error(f"{folder.parent}: cannot keep a file private; choose other --logs")
            file.write(content)
    return security


def load_keys(folder: Path) -> Security:
    # Listing the folder makes a network file system look at it again.
    if not {_KEY, _CERTIFICATE} <= {path.name for path in folder.iterdir()}:
        raise FileNotFoundError(folder)
    return Security(
        require_encryption=True,
        tls_ca_file=str(folder / _CERTIFICATE),
        tls_worker_cert=str(folder / _CERTIFICATE),
        tls_worker_key=str(folder / _KEY),
    )
