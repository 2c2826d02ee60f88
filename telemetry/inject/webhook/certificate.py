"""The webhook's certificate, which the kubelet replaces whenever its Secret changes."""

import logging
import ssl
from contextlib import suppress
from pathlib import Path

from telemetry.errors import SettingsError

_log = logging.getLogger("gputap")


class Certificate:
    def __init__(self, folder: Path) -> None:
        """Raises SettingsError."""
        self._chain, self._key = folder / "tls.crt", folder / "tls.key"
        try:
            self._load()
        except OSError as error:
            raise SettingsError(
                f"cannot use the certificate in {folder}: {error.strerror}; "
                "its Secret needs tls.crt and tls.key"
            ) from None

    def context(self) -> ssl.SSLContext:
        """A pair that is broken, or half replaced, leaves the last good one in use."""
        with suppress(OSError):
            if self._chain.read_bytes() != self._loaded:
                self._load()
                _log.info("using a new certificate")
        return self._context

    def _load(self) -> None:
        chain = self._chain.read_bytes()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._chain, self._key)
        self._loaded, self._context = chain, context
