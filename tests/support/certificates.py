"""A private certificate authority."""

import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder, name="ca"):
        self._folder, self._key, self._name = folder, ec.generate_private_key(ec.SECP256R1()), _named(name)
        own = self._draft(name, self._key).add_extension(x509.BasicConstraints(True, None), critical=True)
        self.file = self._signed(name, own)

    def issue(self, name, address=None, password=None):
        key = ec.generate_private_key(ec.SECP256R1())
        draft = self._draft(name, key)
        if address:
            names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
            draft = draft.add_extension(names, critical=False)
        lock = serialization.BestAvailableEncryption(password.encode()) if password else serialization.NoEncryption()
        file = self._folder / f"{name}.key"
        file.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock))
        return Identity(self._signed(name, draft), file)

    def _draft(self, name, key):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        return x509.CertificateBuilder(
            self._name, _named(name), key.public_key(), x509.random_serial_number(), now - day, now + day
        )

    def _signed(self, name, draft):
        file = self._folder / f"{name}.pem"
        file.write_bytes(draft.sign(self._key, hashes.SHA256()).public_bytes(PEM))
        return file


def _named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
