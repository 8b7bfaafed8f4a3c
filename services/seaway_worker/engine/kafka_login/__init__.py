"""Seals the secrets in the options of Spark's Kafka source, since Spark's redaction misses those in a parsed plan.

The key lasts as long as the worker, and reaches executors as one of Spark's files.
"""

import base64
import os
import threading
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pyspark import SparkContext

from seaway_worker.engine.java_sources import compiled_jar

PROVIDER = {"config.providers": "sealed", "config.providers.sealed.class": "seaway.Unsealer"}
_KEY_FILE = "seaway-kafka.key"
_NONCE_BYTES = 12


class Sealer:
    """Costs nothing until it is used."""

    def __init__(self, context: SparkContext, scratch: Path) -> None:
        self._context: Any = context
        self._scratch, self._key = scratch, os.urandom(32)
        self._lock, self._is_installed = threading.Lock(), False

    def seal(self, text: str) -> str:
        with self._lock:
            if not self._is_installed:
                self._install()
                self._is_installed = True
        nonce = os.urandom(_NONCE_BYTES)
        sealed = nonce + AESGCM(self._key).encrypt(nonce, text.encode(), None)
        return f"${{sealed:{_KEY_FILE}:{base64.urlsafe_b64encode(sealed).decode()}}}"

    def _install(self) -> None:
        jvm, key_file = self._context._jvm, self._scratch / _KEY_FILE
        key_file.touch(0o600)
        key_file.write_bytes(self._key)
        self._context.addFile(key_file.as_uri())
        jar = compiled_jar(jvm, Path(__file__).parent, self._scratch).as_uri()
        self._context._jsc.addJar(jar)
        # That serves only tasks. The driver's threads inherit the loader of spark-submit, which can be added to.
        loader = jvm.java.lang.Thread.currentThread().getContextClassLoader()
        while not loader.getClass().getName().startswith("org.apache.spark."):
            loader = loader.getParent()
        loader.addURL(jvm.java.net.URL(jar))
