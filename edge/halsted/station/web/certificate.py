"""The station's own certificate, made once, so that a tablet has to trust it only once."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from halsted.durable import write_file
from halsted.station.web.settings import WebSettings

_LIFE = timedelta(days=820)  # iPads refuse one that lasts over 825 days
_RENEW_BEFORE = timedelta(days=30)


def own_certificate(folder: Path, settings: WebSettings) -> Path:
    """The file with the key and the certificate. It is made anew when it runs out, or lacks a name."""
    path, now = folder / "certificate.pem", datetime.now(UTC)
    names: list[x509.GeneralName] = [x509.DNSName(name) for name in settings.all_names]
    if not settings.host.is_unspecified:
        names.append(x509.IPAddress(settings.host))
    if path.exists():
        old = x509.load_pem_x509_certificate(path.read_bytes())
        covered = old.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        if now + _RENEW_BEFORE < old.not_valid_after_utc and set(names) <= set(covered):
            return path
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Halsted station")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _LIFE)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_file(path, secret + certificate.public_bytes(pem))
    path.chmod(0o600)
    return path
