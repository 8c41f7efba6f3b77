"""JSON Schemas of the events, generated from their types."""

from typing import Any, Literal, get_args

from pydantic import BaseModel, create_model
from pydantic.json_schema import GenerateJsonSchema

from copyhound.catalogue import Answer
from copyhound.moderation import Issued
from copyhound_workers import dead_letters
from copyhound_workers.events import NAMESPACE, Event
from copyhound_workers.messages import MESSAGES


def _answer() -> type[BaseModel]:
    """An answer's outcome is in the event's type, and not in its data."""
    fields: dict[str, Any] = {
        name: (field.annotation, field) for name, field in Answer.model_fields.items() if name != "outcome"
    }
    return create_model("Answer", __doc__="What came of the event that `request_id` names.", **fields)


def schemas() -> dict[str, dict[str, Any]]:
    """By the event's type."""
    published: dict[str, type[BaseModel]] = {
        "verdict.issued.v1": Issued,
        dead_letters.KIND: dead_letters.DeadLetter,
        **{
            f"reference.{outcome}.v1": _answer()
            for outcome in get_args(Answer.model_fields["outcome"].annotation)
        },
    }
    return {
        **{kind: _schema(kind, data, "validation") for kind, data in MESSAGES.items()},
        **{
            NAMESPACE + kind: _schema(NAMESPACE + kind, data, "serialization")
            for kind, data in published.items()
        },
    }


def _schema(kind: str, data: type[BaseModel], mode: Literal["validation", "serialization"]) -> dict[str, Any]:
    fields: dict[str, Any] = {"type": (Literal[kind], ...), "data": (data, ...)}
    event = create_model(kind, __base__=Event, **fields)
    return {"$schema": GenerateJsonSchema.schema_dialect, **event.model_json_schema(mode=mode)}
