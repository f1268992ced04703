"""Reading an address's query, and answering in JSON."""

from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from audiary.errors import AudiaryError

Query = TypeVar("Query", bound=msgspec.Struct)


def query_of(request: Request, kind: type[Query]) -> Query:
    try:
        return msgspec.convert({key: value for key, value in request.query_params.items() if value}, kind, strict=False)
    except msgspec.ValidationError as error:
        raise AudiaryError(f"This address is wrong: {error}.") from None


def json_response(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")
