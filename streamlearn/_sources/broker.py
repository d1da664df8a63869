"""What reading a Kafka topic and writing one share: the address, the settings and the errors."""

import logging
import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, TypeVar

from .options import InputError, Options, Stopped

if TYPE_CHECKING:
    from confluent_kafka import Consumer, KafkaError, Producer

T = TypeVar("T")
Settings = Mapping[str, object]

SCHEME = "kafka://"
REQUEST_SECONDS = 2.0
NEW_TOPIC_SECONDS = 3.0  # how long a topic that was never seen may be unknown

_ADDRESS = re.compile(SCHEME + r"([\w.:,\[\]-]+)/([\w.-]{1,249})", re.ASCII)
_SETTING = re.compile(r"([a-z][a-z0-9_]*(?:\.[a-z0-9_]+)+|acks|debug|retries)\s*=\s*(.*)")
_SECRET = re.compile("password|passphrase|secret|token|username|key|pem|jaas|oauthbearer")


def is_topic(name: str | None) -> bool:
    return name is not None and name.startswith(SCHEME)


def split_address(address: str) -> tuple[str, str]:
    """The brokers and the topic. A wrong address is not repeated, as it may hold a password."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise InputError(
            "a topic is written kafka://HOST:PORT/TOPIC, with any credentials in --kafka-config"
        )
    return match[1], match[2]


def _read_settings(config: str | os.PathLike[str] | Settings | None) -> Settings:
    if config is None or isinstance(config, Mapping):
        return dict(config or {})
    try:
        lines = Path(config).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        if "=" in str(config):  # it may be a password
            raise InputError("--kafka-config names a file of settings, not a setting") from None
        reason = getattr(error, "strerror", "it is not UTF-8")
        raise InputError(f"cannot read {config}: {reason}") from None
    settings = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if match := _SETTING.fullmatch(line):
            settings[match[1]] = match[2]
        elif line and line[0] not in "#!":
            raise InputError(f"{config}, line {number}: a setting is written name=value")
    return settings


def _masked(text: str, settings: Settings) -> str:
    """The client may quote only some of a setting's words. A short one is not sought in others."""
    secrets = [str(value) for name, value in settings.items() if _SECRET.search(name)]
    for word in sorted({w for secret in secrets for w in secret.split()}, key=len, reverse=True):
        pattern = re.escape(word) if len(word) > 5 else rf"(?<!\w){re.escape(word)}(?!\w)"
        text = re.sub(pattern, "***", text)
    return text


class Broker:
    """The way to one topic. All that the client says passes through `failure`, without secrets."""

    def __init__(self, address: str, options: Options, stop: Event | None = None) -> None:
        self._servers, self.topic = split_address(address)
        try:
            import confluent_kafka
        except ImportError:
            raise InputError("Kafka needs an extra: pip install 'streamlearn[kafka]'") from None
        self.api: Any = confluent_kafka
        self.address, self.patience = address, options.kafka_timeout
        self._settings, self._stop = _read_settings(options.kafka_config), stop or Event()
        self.has_topic = False  # whether the topic is known to have existed
        self._trouble = ""  # the latest reason why a connection failed
        self._refusal = ""  # why a login failed

    def client(self, kind: str, defaults: Settings, fixed: Settings) -> Any:
        """A "Consumer" or a "Producer". The user's settings overrule only the defaults."""
        silent = logging.Logger("silent", logging.CRITICAL + 1)  # its log could quote a setting
        ours = {"bootstrap.servers": self._servers, "error_cb": self.note, "logger": silent}
        defaults = {"client.id": "streamlearn", "reconnect.backoff.max.ms": 1000, **defaults}
        try:
            return getattr(self.api, kind)({**defaults, **self._settings, **fixed, **ours})
        except self.api.KafkaException as error:
            raise self.failure(f"a client setting is wrong: {error.args[0].str()}") from None

    def note(self, error: "KafkaError") -> None:
        """Keeps the latest reason for a failure, unless it says less than the one before."""
        codes = self.api.KafkaError
        is_vague = error.code() in (codes._ALL_BROKERS_DOWN, codes._TIMED_OUT)
        if not (is_vague and self._trouble):
            self._trouble = error.str()
        if error.code() == codes._AUTHENTICATION:
            self._refusal = error.str()

    def leaders(self, client: "Consumer | Producer", seconds: float) -> dict[int, int]:
        """The broker that serves each partition, or -1."""
        found = client.list_topics(self.topic, timeout=seconds).topics[self.topic]
        if found.error is None:
            self.has_topic = True
            return {number: found.partitions[number].leader for number in sorted(found.partitions)}
        if found.error.code() == self.api.KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise self.failure(found.error.str())
        raise self.api.KafkaException(found.error)

    def insist(self, request: Callable[[float], T], listen: Callable[[], object]) -> T:
        """Repeats a request, with ever more seconds for it. `listen` serves the error callback."""
        since, seconds = time.monotonic(), REQUEST_SECONDS
        while True:
            try:
                return request(min(seconds, self.patience))
            except self.api.KafkaException as error:
                self._trouble = self._trouble or error.args[0].str()
                listen()
                if self._refusal:  # trying again could only lock the account
                    raise self.failure(f"the login failed: {self._refusal}") from None
                # A broker that has just started knows no topics, but a typing error is likelier.
                if error.args[0].code() == self.api.KafkaError.UNKNOWN_TOPIC_OR_PART:
                    wait = self.patience if self.has_topic else NEW_TOPIC_SECONDS
                    if time.monotonic() - since >= min(wait, self.patience):
                        raise self.failure(f"there is no topic {self.topic!r}") from None
                self.check(since)
                seconds += 1

    def check(self, waiting_since: float) -> None:
        """Ends a wait that was stopped, or has gone on too long."""
        if self._stop.is_set():
            raise Stopped
        if time.monotonic() - waiting_since >= self.patience:
            raise self.unreachable()

    def unreachable(self) -> InputError:
        reason = f": {self._trouble}" if self._trouble else ""
        wait = f"{self.patience:g} second{'s' * (self.patience != 1)}"
        return self.failure(f"the broker did not answer in {wait}{reason}")

    def failure(self, reason: str) -> InputError:
        return InputError(f"{self.address}: {_masked(reason, self._settings)}")
