"""The exceptions that deglare raises on purpose. Each message is one line, fit to show to a user."""


class DeglareError(Exception):
    """The base of every error that bad input or a bad set-up can cause."""


class InputNotFoundError(DeglareError, FileNotFoundError):
    """An input file or folder does not exist, or a folder holds no image."""


class ImageError(DeglareError, ValueError):
    """A file or an array is not an image that deglare can take."""


class TooLargeError(ImageError):
    """A picture has more pixels than the limit."""


class UnsupportedError(ImageError):
    """A file may be sound, but it is of a kind that deglare does not take."""

    @classmethod
    def named(cls, format_name: str) -> "UnsupportedError":
        return cls(f"{format_name} files are not supported; convert it to TIFF or PNG first")


class OutputError(DeglareError):
    """An output cannot be written, or writing it would lose data."""


class ModelError(DeglareError, ValueError):
    """A model is unknown, or its file cannot be used."""


class OptionError(DeglareError, ValueError):
    """An option has a value that cannot be used."""


class DataError(DeglareError, ValueError):
    """A data set is not recognised, or its files do not match."""

    @classmethod
    def listing(cls, what: str, problems: list[str]) -> "DataError":
        more = f"; and {len(problems) - 20} more" if len(problems) > 20 else ""
        return cls(f"{what}: {'; '.join(problems[:20])}{more}")


class TrainingError(DeglareError):
    """A training run cannot start or go on."""


class MissingExtraError(DeglareError, ImportError):
    """A feature needs an optional part of the install."""


def first_line(error: object) -> str:
    """Of a library's error, to quote in one of ours."""
    return str(error).strip().partition("\n")[0]
