"""Accounts for every row of the input: the table `validation_results`, and what the user is told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from fairrank.columns import records
from fairrank.config import Config
from fairrank.privacy.rule import LEAST_PEOPLE
from fairrank.steps.intake import first_place
from fairrank.steps.intake.expectations import Finding
from fairrank.steps.intake.profile import Profile

MOST_REASONS = 30


@dataclass(frozen=True)
class Accounts:
    """What the checks found in the whole input."""

    findings: Sequence[Finding]
    reasons: Sequence[Mapping[str, Any]]
    """For each reason for quarantine, the number of rows and the place of the first."""
    profile: Profile

    def table(self) -> pa.Table:
        """The rows of `validation_results`. It is open, so failures among only a few people are not counted there."""
        rows = []
        for finding in self.findings:
            shown = finding._replace(failed_rows=None) if finding.checked_rows < LEAST_PEOPLE else finding
            rows.append(shown._asdict())
        return records(rows)

    def refusal(self, config: Config) -> str | None:
        """Why the input cannot be used, or None if it can."""
        stops = self._failed("stop")
        if not stops:
            return None
        stop = stops[0]
        source = config.source
        main_input = source.path or getattr(source, "table", source.kind)
        # A finding on the second file has the setting that names that file as its column.
        path_setting = stop.column_name or "path"
        origin = getattr(source, path_setting, None) or main_input
        headline = f"{origin}: {stop.meaning}"
        if stop.failed_rows:
            headline += f" ({stop.failed_rows:,} of {stop.checked_rows:,}; max_bad_share is {config.max_bad_share:g})"
        return "\n".join([headline, *self._quarantine_lines(), *self.profile.remarks])

    def remarks(self) -> list[str]:
        """Lines for the user on an input that can be used."""
        lines = [*self._quarantine_lines(), *self.profile.remarks]
        for note in self._failed("note"):
            lines.append(f"  {note.failed_rows:,} in {note.column_name or 'the input'}: {note.meaning}")
        for attribute, groups in self.profile.groups.items():
            common_groups = set(groups.values()) - {None, *self.profile.rare[attribute]}
            lines.append(f"  {attribute}: {len(common_groups)} groups of at least {LEAST_PEOPLE} people")
        return lines

    def _failed(self, action: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.action == action and not finding.success]

    def _quarantine_lines(self) -> list[str]:
        """A line for each of the commonest reasons."""
        rows_of_lines = {}
        for reason in self.reasons:
            line = f"  {reason['rows']:,} in quarantine: {reason['reason']} (first: {first_place.spelt(reason)})"
            rows_of_lines[line] = reason["rows"]
        return sorted(rows_of_lines, key=lambda line: (-rows_of_lines[line], line))[:MOST_REASONS]
