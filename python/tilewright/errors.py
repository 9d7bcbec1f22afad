"""An exception for each way in which the library can fail."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tilewright.report import Report


class Error(Exception):
    """The base of all that tilewright raises."""


class BadInputError(Error, ValueError):
    """A file, an array or a program is at fault."""


class UnsupportedError(Error):
    """Valid, but beyond what tilewright or the chip can do."""


class DoesNotFitError(Error):
    """A resource of the chip is short."""


class ResourceError(Error, OSError):
    """The operating system refused: memory, disk, permissions."""


class InternalError(Error):
    """A fault in tilewright."""


class UsageError(Error, ValueError):
    """An option is unknown, missing or malformed."""


class CheckError(Error):
    """A check does not hold. `report` has the details."""

    report: "Report"


class ReportWarning(UserWarning):
    """What the command would print as a warning."""
