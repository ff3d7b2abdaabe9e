"""Rates, latency and current problems, for /diagnostics and the log."""

from __future__ import annotations

import statistics
import time
import traceback
from dataclasses import dataclass

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ..core import ObjrecError

_LIFETIME = 2.5  # seconds; a single bad frame shows in two reports
_LOG_PERIOD = 30.0  # seconds between log lines about the same subject


@dataclass(frozen=True)
class _Problem:
    level: bytes
    text: str
    since: float


class Health:
    """A problem lasts for as long as it keeps being reported, so nobody has to withdraw it."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._problems: dict[str, _Problem] = {}
        self._logged: dict[str, float] = {}
        self._received = self._processed = self._bad = 0
        self._last_report = time.monotonic()
        self._received_at_last_report = 0
        self._durations: list[float] = []
        self._latencies: list[float] = []

    def warn(self, subject: str, text: str) -> None:
        if self._record(subject, DiagnosticStatus.WARN, text):
            self._node.get_logger().warning(text)

    def fail(self, subject: str, text: str, detail: str = "") -> None:
        if self._record(subject, DiagnosticStatus.ERROR, text):
            self._node.get_logger().error(f"{text}\n{detail}".strip())

    def report_crash(self, trace: str) -> None:
        self.fail("internal", f"Unexpected error, please report: {trace.splitlines()[-1]}", trace)

    def explain(self, error: Exception) -> str:
        """Logs why a request failed, and gives the words for its reply."""
        if isinstance(error, ObjrecError):
            self._node.get_logger().warning(f"Refused a request: {error}")
            return str(error)
        self.report_crash("".join(traceback.format_exception(error)))
        return self.problem("internal")

    def problem(self, subject: str) -> str:
        """The current problem with this subject, or an empty string."""
        problem = self._problems.get(subject)
        return problem.text if problem else ""

    def count_received(self) -> None:
        self._received += 1

    def count_bad(self) -> None:
        self._bad += 1

    def count_processed(self, duration: float, latency: float) -> None:
        self._processed += 1
        self._durations.append(duration)
        self._latencies.append(latency)

    def publish(self, summary: str, facts: dict[str, str]) -> None:
        """Reports the time since the last call. `summary` is the message when all is well."""
        now = time.monotonic()
        period, self._last_report = now - self._last_report, now
        self._problems = {
            subject: each
            for subject, each in self._problems.items()
            if now - each.since < _LIFETIME
        }
        problems = sorted(self._problems.values(), key=lambda each: each.level, reverse=True)
        values = {
            **facts,
            "input_hz": f"{(self._received - self._received_at_last_report) / period:.1f}",
            "output_hz": f"{len(self._durations) / period:.1f}",
            "processing_ms": _median_ms(self._durations),
            "latency_ms": _median_ms(self._latencies),
            "frames_processed": str(self._processed),
            "frames_dropped": str(self._received - self._processed - self._bad),
            "frames_bad": str(self._bad),
            **{f"problem_{subject}": each.text for subject, each in self._problems.items()},
        }
        self._received_at_last_report, self._durations, self._latencies = self._received, [], []
        name = self._node.get_fully_qualified_name()
        status = DiagnosticStatus(
            level=problems[0].level if problems else DiagnosticStatus.OK,
            name=f"{name[1:]}: recognition",
            message=" ".join(each.text for each in problems) or summary,
            hardware_id=name,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def _record(self, subject: str, level: bytes, text: str) -> bool:
        """True when the log should have it too."""
        now = time.monotonic()
        self._problems[subject] = _Problem(level, text, now)
        if now < self._logged.get(subject, -_LOG_PERIOD) + _LOG_PERIOD:
            return False
        self._logged[subject] = now
        return True


def _median_ms(times: list[float]) -> str:
    return f"{1000 * statistics.median(times):.2f}" if times else "nan"
