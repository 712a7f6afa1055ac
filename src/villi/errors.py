"""The one family of errors, for what the user can mend."""

from collections.abc import Sequence

from villi.words import bulleted


class VilliError(ValueError):
    """Says what is wrong, where, and what to do. The command line shows it without a traceback."""

    def detached(self) -> VilliError:
        """A copy to keep as an item's result. The traceback would keep the item's pixels alive."""
        return VilliError(*self.args)


def refuse(problems: Sequence[str]) -> None:
    """Raise one error that lists all the problems, if there are any."""
    if len(problems) == 1:
        raise VilliError(problems[0])
    if problems:
        raise VilliError(bulleted(problems, "problem"))


class located:
    """Put the place, such as a file or a row, before the message of an error raised inside.

    It is a class because it wraps every image, and `contextmanager` is slow beside a small patch.
    """

    def __init__(self, place: object) -> None:
        self.place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, VilliError):
            raise VilliError(f"{self.place}: {error}") from None
