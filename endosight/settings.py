"""The base of all settings. Command options, ROS parameters and the reference come from these models."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from endosight.errors import InputError

Device = Literal["auto", "cpu", "cuda"]


class Settings(BaseModel):
    """Frozen and checked. A field's docstring is its help text, and an unknown key is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate a user's values, with a one-line error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            near = get_close_matches(str(first["loc"][0]), cls.model_fields, 1)
            unknown = f"no such setting; did you mean {near[0]}?" if near else "no such setting"
            cause = (
                unknown
                if first["type"] == "extra_forbidden"
                else first["msg"].lower().removeprefix("value error, ")
            )
            raise InputError(f"{first['loc'][0]}: {cause}") from error


def help_text(field: FieldInfo) -> str:
    """A field's description on one line, with its range."""
    signs = {"ge": "at least", "gt": "above", "le": "at most"}
    limits = [
        f"{word} {getattr(m, key):g}"
        for m in field.metadata
        for key, word in signs.items()
        if hasattr(m, key)
    ]
    words = " ".join((field.description or "").split())
    return f"{words} {', '.join(limits).capitalize()}." if limits else words
