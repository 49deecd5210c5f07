"""Running rules over sessions. The gate fails closed: it passes only on having read everything."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from llmhist.checks.rules import Breach, Rule, Rules
from llmhist.errors import InputError, LlmhistError, ReadError
from llmhist.message import Ref
from llmhist.pattern.secrets import mask_secrets
from llmhist.reading.filters import Filter
from llmhist.reading.locate import SessionFile
from llmhist.reading.opening import read_header
from llmhist.reading.sweep import Found, Sweep


@dataclass(frozen=True, slots=True)
class Finding:
    """A broken rule. Secrets in it are masked."""

    rule: Rule
    side: str | None
    detail: str
    snippet: str | None
    ref: Ref | None = None
    file: str | None = None
    line: int | None = None


@dataclass
class Report:
    """The outcome of a check."""

    rules: list[Rule]
    message_count: int = 0
    findings: list[Finding] = field(default_factory=list)
    errors: list[LlmhistError] = field(default_factory=list)
    """What could not be read, or that there was nothing to check."""
    unread: list[str] = field(default_factory=list)
    """The files in a given folder whose names aren't those of sessions, logs or exports."""

    @property
    def passed(self) -> bool:
        return not self.findings and not self.errors

    def __bool__(self) -> bool:
        """So that `assert history.check(...)` is a gate too."""
        return self.passed


@dataclass
class _Tally:
    message_count: int = 0
    findings: list[Finding] = field(default_factory=list)
    met: set[int] = field(default_factory=set)
    """The places of the `require` rules that hold."""
    read: set[SessionFile] = field(default_factory=set)


def check(
    files: Sequence[SessionFile], rules: Rules, filter: Filter, *, allow_empty: bool, each_counts: bool
) -> Report:
    """With `each_counts`, as for files that were named, any one with no messages is an error."""
    report, total = Report(rules.all), _Tally()
    for tally in Sweep(files, strict=True).run(partial(_tally, rules, filter), report.errors.append):
        report.message_count += tally.message_count
        report.findings += tally.findings
        total.met |= tally.met
        total.read |= tally.read
    unreadable = {error.path for error in report.errors if isinstance(error, ReadError)}
    readable = [file for file in files if file.path not in unreadable]
    if rules.secrets:
        report.findings += (finding for file in readable for finding in _header_findings(rules, file))
    unmet = (rule for index, (rule, _) in enumerate(rules.required) if index not in total.met)
    report.findings += (Finding(rule, None, "no message matches", None) for rule in unmet)
    if not allow_empty:
        empty = [file for file in readable if each_counts and file not in total.read]
        remedy = "pass --allow-empty if that is expected"
        report.errors += (
            ReadError(s.path, f"no messages; {remedy}") for s in empty if not read_header(s).get("deleted")
        )
        if not report.message_count and not report.errors:
            report.errors.append(InputError(f"no messages to check; give a log's path or - for stdin, or {remedy}"))
    return report


def _tally(rules: Rules, filter: Filter, part: Iterable[Found]) -> _Tally:
    tally = _Tally()
    for message, file, line in part:
        tally.read.add(file)
        admitted = filter.admits(message)
        if admitted is False:
            continue
        tally.findings += (_finding(breach, message.ref, file, line(None, 0)) for breach in rules.breaches(message))
        # A message that lacks what a filter asks about can fail the gate, but can't help it pass.
        if admitted:
            tally.message_count += 1
            tally.met.update(i for i, (_, test) in enumerate(rules.required) if i not in tally.met and test(message))
    return tally


def _header_findings(rules: Rules, file: SessionFile) -> Iterator[Finding]:
    header = read_header(file)
    for name in ("title", "system"):
        if isinstance(text := header.get(name), str):
            yield from (_finding(breach, None, file, 1) for breach in rules.secrets_in(name, text))


def _finding(breach: Breach, ref: Ref | None, file: SessionFile, line: int | None) -> Finding:
    return Finding(*breach, ref and Ref(mask_secrets(ref.session), ref.id), mask_secrets(file.path), line)
