"""A finished result folder with known masks, made without tracking."""

from uhdseg.masks import Masks
from uhdseg.results import ObjectRow, Result
from uhdseg.results.folder import Folder
from uhdseg.results.manifest import Manifest, Source
from uhdseg.results.rows import write_objects
from uhdseg.settings import Settings
from uhdseg.step import State
from uhdseg.video import open_video


def store_result(path, video_path, maps, names, start=0):
    """`maps` gives the ids of each frame from `start` on."""
    folder, rows = Folder(path), []
    folder.masks.mkdir(parents=True)
    folder.work.mkdir()
    with open_video(video_path) as video:
        for frame, ids in enumerate(maps, start):
            masks = Masks.from_array(ids)
            masks.write_png(folder.mask(frame))
            for object_id in names:
                row = ObjectRow(frame, video.times[frame], object_id, State.LOST, 0)
                if region := masks.regions.get(object_id):
                    row = row._replace(state=State.TRACKED, confidence=0.9, **region._asdict())
                rows.append(row)
        write_objects(folder.objects, rows, names)
        Manifest(Source.of(video, path), Settings(), range(start, frame + 1), names=names, complete=True).write(folder)
    return Result(path)
