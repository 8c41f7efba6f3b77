"""JSON that comes as one field of a form, beside a picture."""

from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from copyhound.catalogue.rights import in_one_line
from copyhound.errors import CopyhoundError

_Value = TypeVar("_Value")


def parse_field(name: str, text: str, kind: TypeAdapter[_Value]) -> _Value:
    try:
        return kind.validate_json(text.removeprefix("\ufeff"))
    except ValidationError as error:
        raise CopyhoundError(f"{name}: {in_one_line(error)}") from None
