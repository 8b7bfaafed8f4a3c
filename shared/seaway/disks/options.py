"""The options that say how to reach S3 and HDFS."""

from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field

from seaway.jobs.options import Options, named


def _dotted(values: Any, prefix: str = "") -> Any:
    """A job file turns a key with dots into blocks."""
    if not isinstance(values, dict):
        return values
    found: dict[str, str] = {}
    for name, value in values.items():
        text = str(value).lower() if isinstance(value, bool) else str(value)
        found |= _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": text}
    return found


def _from_root(path: str) -> str:
    """Takes a whole URL too."""
    steps = [step for step in (path.split("/", 3)[3:] or [""] if "://" in path else [path])[0].split("/") if step]
    if {".", ".."} & set(steps):
        raise ValueError("it cannot hold . or ..")
    return path and "/" + "/".join(steps)


Properties = Annotated[dict[str, str], BeforeValidator(lambda values: _dotted(values))]
RemotePath = Annotated[str, Field(pattern=r"^[^\x00]*$"), AfterValidator(_from_root)]


class HadoopLogin(Options):
    site_file: str = named("hdfs_site_path", default="", description="An `hdfs-site.xml`, on every worker.")
    user: str = named("remote_user", default="", description="The user's name in HDFS.")
    principal: str = named("kerberos_principal", default="", description="Logs in to HDFS with Kerberos.")
    keytab: str = named("kerberos_keytab_path", default="", description="That principal's keytab.")

    ignored: ClassVar[tuple[str, ...]] = ("krb5_path",)

    @property
    def login(self) -> dict[str, str]:
        kerberos = {"kerberos_principal": self.principal, "kerberos_keytab": self.keytab} if self.principal else {}
        return {"site_files": self.site_file, "user": self.user} | kerberos
