"""How a result's JSON names its firmware."""

from abc import ABC, abstractmethod
from typing import Annotated, Any

from pydantic import PlainSerializer, computed_field

from ladderlab.core.schema import Document, Opaque
from ladderlab.firmware.image import Firmware

Described = Annotated[Opaque[Firmware], PlainSerializer(Firmware.describe)]
"""A firmware that JSON shows by its description."""


class AboutFirmware(Document, ABC):
    """A result whose JSON has `target`, `curve`, `variant` and `firmware`. An import has nulls there."""

    @property
    @abstractmethod
    def _firmware(self) -> Firmware | None: ...

    @computed_field(alias="target")
    @property
    def _target(self) -> str | None:
        return self._firmware.target.name if self._firmware else None

    @computed_field(alias="curve")
    @property
    def _curve(self) -> str | None:
        return self._firmware.curve if self._firmware else None

    @computed_field
    @property
    def has_reference(self) -> bool | None:
        """Whether its outputs were compared with a reference."""
        return self._firmware.operation.is_checked if self._firmware else None

    @computed_field(alias="variant")
    @property
    def _variant(self) -> str | None:
        return self._firmware.variant.name if self._firmware else None

    @computed_field(alias="firmware")
    @property
    def _description(self) -> dict[str, Any] | None:
        return self._firmware.describe() if self._firmware else None
