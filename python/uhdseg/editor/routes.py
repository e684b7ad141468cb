"""The page's requests, each passed on to the session."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Path, Query
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel, Field

from uhdseg.editor import views
from uhdseg.editor.marks import Mark, Tool
from uhdseg.editor.pictures import encode
from uhdseg.editor.session import Session
from uhdseg.errors import InputError
from uhdseg.exports.formats import Options
from uhdseg.geometry import Box
from uhdseg.masks import MAX_OBJECTS
from uhdseg.results.agenda import Direction

ObjectId = Annotated[int, Path(ge=1, le=MAX_OBJECTS)]
Coordinate = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]


class Gesture(BaseModel):
    tool: Tool
    points: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Field(max_length=100_000)] = ()
    width: Annotated[int, Field(ge=1, le=4000)] = 1


class Order(BaseModel):
    format: str
    suffix: str
    objects: Annotated[list[int], Field(min_length=1)] | None = None
    options: Options = Options()


def reading(session: Session) -> APIRouter:
    router, project = APIRouter(), session.project

    @router.get("/clip")
    def clip() -> Response:
        return JSONResponse(views.clip(session))

    @router.get("/state")
    def state() -> Response:
        return JSONResponse(views.state(session))

    @router.get("/timeline")
    def timeline() -> Response:
        return JSONResponse(views.timeline(project))

    @router.get("/frames/{number}")
    def frame(number: int, points: bool = False) -> Response:
        session.check_frame(number)
        return JSONResponse(views.frame(project, number, points=points))

    @router.get("/frames/{number}/picture")
    def picture(
        number: int,
        level: Annotated[int, Query(ge=0, le=8)] = 0,
        box: Annotated[list[int] | None, Query(min_length=4, max_length=4)] = None,
    ) -> Response:
        session.note_activity()
        part, (height, width) = Box(*box) if box else None, session.reel.shape
        if part and not (0 <= part.left <= part.right < width and 0 <= part.top <= part.bottom < height):
            raise InputError(f"The box {tuple(part)} is not inside the frame, which is {width} x {height} pixels.")
        content, kind = encode(session.reel.frame(number), level, part)
        if not (part or session.is_working):
            session.reel.prepare_around(number)
        return Response(content, media_type=kind)

    @router.get("/frames/{number}/preview")
    def preview(number: int) -> Response:
        if not (found := session.previews.nearest(number)):
            return Response(status_code=204)
        return Response(found[1], media_type="image/jpeg", headers={"Frame": str(found[0])})

    @router.get("/export/file")
    def exported_file() -> Response:
        status = session.job and session.job.status
        if not (status and status.path and status.is_file):
            raise InputError("There is no exported file to download. Export one first.")
        return FileResponse(status.path)

    return router


def changing(session: Session) -> APIRouter:
    """Each answers with the new state, the frame that changed, and any object that the page should now choose."""
    router = APIRouter()

    def outcome(object_id: int | None = None, frame: int | None = None) -> Response:
        view = None if frame is None else views.frame(session.project, frame)
        return JSONResponse({"state": views.state(session), "object": object_id, "view": view})

    @router.post("/objects")
    def add_object() -> Response:
        return outcome(session.add_object())

    @router.put("/objects/{object_id}/name")
    def rename(object_id: ObjectId, name: Annotated[str, Body(embed=True, max_length=200)]) -> Response:
        session.rename(object_id, name)
        return outcome()

    @router.delete("/objects/{object_id}")
    def remove_object(object_id: ObjectId) -> Response:
        session.remove_object(object_id)
        return outcome()

    @router.post("/objects/{object_id}/labels/{frame}")
    def mark(object_id: ObjectId, frame: int, gesture: Gesture) -> Response:
        session.mark(object_id, Mark(frame, gesture.tool, gesture.points, gesture.width))
        return outcome(frame=frame)

    @router.delete("/objects/{object_id}/labels/{frame}")
    def remove_label(object_id: ObjectId, frame: int) -> Response:
        session.remove_label(frame, object_id)
        return outcome(frame=frame)

    @router.post("/history/{way}")
    def travel(way: Literal["undo", "redo"]) -> Response:
        moment = session.travel(back=way == "undo")
        return outcome(moment.object_id, min(moment.labels, default=None))

    @router.post("/track")
    def track(directions: Annotated[list[Direction], Body(embed=True)]) -> Response:
        session.track(list(dict.fromkeys(directions)))
        return outcome()

    @router.post("/export")
    def export(order: Order) -> Response:
        session.export(order.format, order.suffix, order.objects, order.options)
        return outcome()

    @router.post("/stop")
    def stop() -> Response:
        session.stop()
        return outcome()

    return router
