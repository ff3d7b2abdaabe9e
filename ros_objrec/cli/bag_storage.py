"""The messages in a bag of ROS 1 or ROS 2. Needs rosbags, but not ROS."""

from __future__ import annotations

import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.api.errors import ObjrecError, decoding
from ..core.api.extras import how_to_install
from .folders import natural_order
from .frames import DEFAULT_RATE

_ROS2_FILES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ROS1_FILES = (".bag", ".bag.active")
_METADATA = "metadata.yaml"
_ZSTD_START = b"\x28\xb5\x2f\xfd"  # no serialised message of ROS 2 begins so


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return bool(_storage_in(path))
    return path.name.endswith((*_ROS2_FILES, *_ROS1_FILES, _METADATA))


class Bag:
    """An open bag folder, or one of its storage files.

    The storage files are read one by one. rosbags' reader for folders passes over a topic whose
    QoS in metadata.yaml is not the storage's, and needs that file, which a killed recorder lacks.
    """

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path = path.parent if path.name == _METADATA else path
        self._ros1 = path.is_file() and path.name.endswith(_ROS1_FILES)
        try:
            reader = import_module("rosbags.rosbag1" if self._ros1 else "rosbags.rosbag2").Reader
            typesys = import_module("rosbags.typesys")
            home = "compression" if sys.version_info >= (3, 14) else "backports"
            self._zstd = import_module(f"{home}.zstd")
        except ImportError:
            raise ObjrecError(f"{path} is a bag. {how_to_install('rosbags')}") from None
        # The three message types are the same in every distribution.
        types = typesys.get_typestore(
            typesys.Stores["ROS1_NOETIC" if self._ros1 else "ROS2_HUMBLE"]
        )
        self._deserialize = types.deserialize_ros1 if self._ros1 else types.deserialize_cdr
        self._declared: Counter[tuple[str, str]] = Counter()  # messages by topic and type
        with self._reading():
            files = self._files() if path.is_dir() else [path]
            self._readers = [stack.enter_context(reader(self._unpacked(f, stack))) for f in files]
        stored: Counter[tuple[str, str]] = Counter()
        for connection in (each for part in self._readers for each in part.connections):
            stored[_topic_of(connection), connection.msgtype] += connection.msgcount
        self._declared |= stored

    def topics(self, *types: str) -> list[str]:
        return sorted({topic for topic, kind in self._declared if kind in types})

    def count(self, topic: str) -> int:
        """As the bag declares it."""
        return sum(count for (name, _), count in self._declared.items() if name == topic)

    def rate(self, topic: str) -> float:
        intervals, seconds = self.count(topic) - 1, sum(r.duration for r in self._readers) / 1e9
        return intervals / seconds if 0 < intervals < 1000 * seconds else DEFAULT_RATE

    def first(self, topic: str) -> Any:
        return next((message for _, _, message in self.messages(topic) if message), None)

    def messages(self, *topics: str | None) -> Iterator[tuple[str, float, Any]]:
        """Topic, stamp and message, as recorded. A message that does not decode is None."""
        with self._reading():
            for reader in self._readers:
                chosen = [each for each in reader.connections if _topic_of(each) in topics]
                for connection, recorded, data in reader.messages(chosen) if chosen else ():
                    message, stamp = self._decoded(data, connection.msgtype)
                    yield _topic_of(connection), stamp or recorded / 1e9, message

    def _decoded(self, data: bytes, kind: str) -> tuple[Any, float]:
        from rosbags.serde import SerdeError

        try:
            packed = not self._ros1 and data[:4] == _ZSTD_START
            message = self._deserialize(self._zstd.decompress(data) if packed else data, kind)
        except (SerdeError, ValueError, self._zstd.ZstdError):
            return None, 0
        return message, message.header.stamp.sec + message.header.stamp.nanosec / 1e9

    def _files(self) -> list[Path]:
        import yaml

        present = _storage_in(self.path)
        if not (self.path / _METADATA).exists():
            if len({re.sub(r"(_\d+)?\.(mcap|db3).*", "", file.name) for file in present}) > 1:
                raise ObjrecError(f"{self.path} holds several recordings; name one of its files.")
            return [file for file in present if file.with_suffix("") not in present]
        with (self.path / _METADATA).open("rb") as stream:
            metadata = yaml.safe_load(stream)["rosbag2_bagfile_information"]
        for each in metadata["topics_with_message_count"]:
            topic = each["topic_metadata"]
            self._declared["/" + topic["name"].lstrip("/"), topic["type"]] += each["message_count"]
        listed = [self.path / Path(name).name for name in metadata["relative_file_paths"]]
        if missing := [file.name for file in listed if not file.exists()]:
            raise ObjrecError(
                f"{self.path} lacks {', '.join(missing)}; copy it again, or name one of its files."
            )
        return listed

    def _unpacked(self, file: Path, stack: ExitStack) -> Path:
        if file.suffix != ".zstd":
            return file
        unpacked = Path(stack.enter_context(TemporaryDirectory()), file.stem)
        with self._zstd.open(file) as source, unpacked.open("wb") as target:
            shutil.copyfileobj(source, target)
        return unpacked

    def _reading(self) -> AbstractContextManager[None]:
        ros2 = "`ros2 bag reindex`, or `mcap recover` on an MCAP file"
        return decoding(
            str(self.path),
            lambda error: (
                f"{self.path} is not a readable bag ({error}). After a recorder was killed, "
                f"run {'`rosbag reindex`' if self._ros1 else ros2}."
            ),
        )


def _storage_in(folder: Path) -> list[Path]:
    files = (file for file in folder.iterdir() if not file.name.startswith("."))
    return sorted((file for file in files if file.name.endswith(_ROS2_FILES)), key=natural_order)


def _topic_of(connection: Any) -> str:
    return "/" + connection.topic.lstrip("/")
