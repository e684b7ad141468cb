"""`uhdseg batch`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from uhdseg.cli import display
from uhdseg.cli.segment import DAMAGED, AsJson, KeepPoints, MethodOption, Models, Overwrite, PresetOption, QualityOption
from uhdseg.settings import Method, Preset, Quality


def batch(
    table: Annotated[
        Path, Argument(metavar="JOBS.csv", help="Columns video, label and output, and optionally box and frame.")
    ],
    workers: Annotated[int | None, Option(min=1, metavar="N", help="Local processes; by default one a core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")] = None,
    cores: Annotated[int | None, Option("--threads", min=1, metavar="N", help="Cores for each worker.")] = None,
    method: MethodOption = Method.FUSION,
    preset: PresetOption = Preset.TUNED,
    quality: QualityOption = Quality.FAST,
    models: Models = None,
    points: KeepPoints = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Segment many videos. Running it again skips the jobs that are done."""
    from uhdseg.workflows.batch import batch, read_jobs
    from uhdseg.workflows.executors import open_executor

    jobs = read_jobs(table)
    settings = {"method": method, "preset": preset, "quality": quality, "models": models and models.absolute()}
    reports = {}
    with (
        open_executor(len(jobs), workers=workers, scheduler=scheduler, threads_each=cores) as executor,
        display.progress("Segmenting", "videos") as show,
    ):
        show(0, len(jobs))
        for outcome in batch(jobs, executor, **settings, points=points, overwrite=overwrite):
            job, done = outcome.job, outcome.value
            status = "failed" if not done else "damaged" if done.damage else "skipped" if done.skipped else "done"
            problem = done.damage if done else outcome.error
            display.say(f"{status}: {job.video}" + (f": {problem}" if problem else ""))
            paths = {"video": job.video, "output": job.output}
            reports[job] = {**paths, "status": status, "frames": done and done.frames, "problem": problem}
            show(len(reports), len(jobs))
    counts = Counter(report["status"] for report in reports.values())
    display.say(", ".join(f"{count} {status}" for status, count in counts.most_common()) + ".")
    if as_json:
        display.print_json([reports[job] for job in jobs])
    raise Exit(1 if counts["failed"] else DAMAGED if counts["damaged"] else 0)
