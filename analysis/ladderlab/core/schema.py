"""Typed models, by pydantic: `Schema` for the files that we read, `Document` for our results."""

import reprlib
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import ErrorDetails, core_schema

from ladderlab.core.errors import InputError
from ladderlab.core.wording import choices

_T = TypeVar("_T")

Opaque = Annotated[_T, GetPydanticSchema(lambda *_: core_schema.any_schema())]
"""A type that pydantic does not look into."""
Hidden = Annotated[Opaque[_T], Field(exclude=True)]
"""A field of a `Document` that its JSON leaves out."""
Hex = Annotated[bytes, PlainSerializer(bytes.hex)]
"""Bytes that JSON shows as hex digits."""
Named = Annotated[Opaque[_T], PlainSerializer(lambda fields: fields._asdict())]
"""A named tuple that JSON shows as an object."""
LongNumber = Annotated[int, PlainSerializer(str)]
"""A number that JSON shows as text, since many readers would round it."""

_KINDS = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_type": "true or false",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
}


def must_be(wanted: str) -> WrapValidator:
    """An annotation that words every error in its field as "must be `wanted`"."""

    def validate(value: Any, inner: ValidatorFunctionWrapHandler) -> Any:
        try:
            return inner(value)
        except ValidationError:
            raise ValueError(f"must be {wanted}, not {reprlib.repr(value)}") from None

    return WrapValidator(validate)


class Schema(BaseModel):
    """The content of a file. Types are strict, and an unknown key is an error.

    A validator raises `ValueError` with the rest of a sentence that starts with its field's name.
    """

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, data: object, where: object) -> Self:
        """`data` as this model, or an `InputError` that starts with `where` and names the key at fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the spelling is the cause.
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            raise InputError(f"{where}: {_explained(cls, first)}") from None


def _explained(model: type[BaseModel], error: ErrorDetails) -> str:
    kind, place = error["type"], error["loc"]
    if kind == "extra_forbidden":
        table = f" in {_path(place[:-1])}" if place[:-1] else ""
        return f"unknown key {place[-1]!r}{table}. {choices(str(place[-1]), _keys(model, place[:-1]))}"
    if kind == "missing":
        return f"{_path(place)} is missing"
    if kind == "value_error":
        return f"{_path(place)} {error['ctx']['error']}".strip()
    wanted = f"must be {_KINDS[kind]}" if kind in _KINDS else "must" + error["msg"].partition("should")[2]
    return f"{_path(place) or 'it'} {wanted}, not {reprlib.repr(error['input'])}"


def _path(place: tuple[int | str, ...]) -> str:
    """A key as `chip.core`, and an entry of a list as `sources 2`, counted from 1."""
    return "".join(f" {part + 1}" if isinstance(part, int) else f".{part}" for part in place).lstrip(". ")


def _keys(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    """The keys that the table at `place` may have."""
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for index, part in enumerate(place):
        waiting = [fields[part].annotation] if part in fields else []
        for annotation in waiting:
            if isinstance(annotation, type) and issubclass(annotation, BaseModel):
                return _keys(annotation, place[index + 1 :])
            waiting += get_args(annotation)
    return list(fields)


class Document:
    """A base for dataclasses whose JSON is their fields and their `computed_field`s."""

    __pydantic_config__: ClassVar[ConfigDict] = ConfigDict(ser_json_inf_nan="constants")

    def to_json(self) -> dict[str, Any]:
        """The result in JSON's types, as its command prints it with `--json`."""
        return _adapter(type(self)).dump_python(self, mode="json", by_alias=True)

    @classmethod
    def from_stored(cls, text: bytes) -> Self:
        """The document whose fields `text` holds. Any other text is a `ValueError`."""
        return _adapter(cls).validate_json(text)


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)
