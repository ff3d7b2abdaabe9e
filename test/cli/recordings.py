"""Drawn products on a wall, and a camera's recordings as it slides past them."""

import gzip
import struct

import cv2
import numpy as np

SIZE, FOCAL, DISTANCE, RATE = (400, 300), 400.0, 1.0, 20
MATRIX = [FOCAL, 0.0, 199.5, 0.0, FOCAL, 149.5, 0.0, 0.0, 1.0]
WIDTH = 0.3  # metres, of every product; 120 pixels in a frame
SHELF = ("tea", "café crème", "tea", "=rice")  # from left to right
STEP = 10  # pixels a frame
FRAMES = 36
START = 1_700_000_000


def product(seed, size=(240, 320)):
    rng = np.random.default_rng(seed)
    picture = cv2.resize(rng.integers(40, 216, (5, 4, 3), np.uint8), size)
    for _ in range(70):
        centre = rng.uniform((0, 0), size)
        shape = (centre + rng.uniform(-30, 30, (rng.integers(3, 6), 2))).astype(np.int32)
        cv2.fillPoly(picture, [shape], rng.integers(0, 240, 3).tolist(), cv2.LINE_AA)
    return picture


PRODUCTS = {name: product(seed) for seed, name in enumerate(["tea", "café crème", "=rice", "007"])}


def frame(number):
    wall = np.full((SIZE[1], SIZE[0] + STEP * FRAMES, 3), 120, np.uint8)
    for place, name in enumerate(SHELF):
        small = cv2.resize(PRODUCTS[name], (120, 160), interpolation=cv2.INTER_AREA)
        wall[70:230, 40 + 180 * place : 160 + 180 * place] = small
    return wall[:, STEP * number : STEP * number + SIZE[0]].copy()


def position(place, number):
    """Where the product at a place on the shelf is, in the optical frame of a frame."""
    return [(180 * place - 100 - STEP * number) * DISTANCE / FOCAL, 0, DISTANCE]


def depth():
    return np.full(SIZE[::-1], 1000 * DISTANCE, np.uint16)


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())
    return path


class Recorder:
    """Writes sensor_msgs to a bag, each in its turn, whatever its stamp."""

    def __init__(self, path, storage="MCAP", compression=None):
        from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
        from rosbags.typesys import Stores, get_typestore

        self.writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
        if compression:
            self.writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
        self.store, self.topics, self.clock = get_typestore(Stores.ROS2_JAZZY), {}, START * 10**9

    def __enter__(self):
        self.writer.open()
        return self

    def __exit__(self, *_):
        self.writer.close()

    def write(self, topic, kind, number, frame_id="optical", cut=None, **fields):
        kind, types = f"sensor_msgs/msg/{kind}", self.store.types
        if topic not in self.topics:
            self.topics[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        stamp = types["builtin_interfaces/msg/Time"](
            START + number // RATE, number % RATE * 10**9 // RATE
        )
        message = types[kind](header=types["std_msgs/msg/Header"](stamp, frame_id), **fields)
        self.clock += 10**9 // RATE // 2
        self.writer.write(
            self.topics[topic], self.clock, self.store.serialize_cdr(message, kind)[:cut]
        )

    def image(self, topic, number, pixels, **options):
        if topic.endswith(("compressed", "compressedDepth")):
            is_depth = pixels.ndim == 2
            data = cv2.imencode(".png" if is_depth else ".jpg", pixels)[1].ravel()
            data = np.concatenate([np.zeros(12 * is_depth, np.uint8), data])
            label = "16UC1; compressedDepth png" if is_depth else "rgb8; jpeg compressed bgr8"
            self.write(topic, "CompressedImage", number, format=label, data=data, **options)
        elif topic.endswith("zstd"):
            encoding = b"16UC1" if pixels.ndim == 2 else b"bgr8"
            head = struct.pack("<IIBII", *pixels.shape[:2], 0, pixels[0].nbytes, len(encoding))
            data = np.frombuffer(head + encoding + gzip.compress(pixels.tobytes(), 1), np.uint8)
            self.write(topic, "CompressedImage", number, format="zstd", data=data, **options)
        else:
            self.write(
                *(topic, "Image", number),
                height=pixels.shape[0],
                width=pixels.shape[1],
                encoding="16UC1" if pixels.ndim == 2 else "bgr8",
                is_bigendian=0,
                step=pixels[0].nbytes,
                data=pixels.ravel().view(np.uint8),
                **options,
            )

    def info(self, topic, number, matrix=MATRIX, size=SIZE, rectified_matrix=MATRIX, **options):
        self.write(
            *(topic, "CameraInfo", number),
            height=size[1],
            width=size[0],
            distortion_model="plumb_bob",
            d=np.zeros(5),
            k=np.array(matrix, float),
            r=np.eye(3).ravel(),
            p=np.column_stack([np.reshape(rectified_matrix, (3, 3)), np.zeros(3)]).ravel(),
            binning_x=0,
            binning_y=0,
            roi=self.store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False),
            **options,
        )
