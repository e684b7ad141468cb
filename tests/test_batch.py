import json
import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from uhdseg import InputError, Result
from uhdseg.workflows.batch import Job, batch, read_jobs


@pytest.fixture
def table(clip, tmp_path):
    shutil.copy(clip.path, tmp_path / "a.mp4")
    (tmp_path / "bad.mp4").write_text("no video")
    Image.fromarray(clip.truth[3] * 255).save(tmp_path / "a.png")
    box = ",".join(map(str, clip.box()))
    rows = ["video,label,output,box,frame", "a.mp4,a.png,out/a,,3", "bad.mp4,a.png,out/bad,,", f'a.mp4,,out/b,"{box}",']
    (tmp_path / "jobs.csv").write_text("\n".join(rows))
    return tmp_path / "jobs.csv"


def test_a_bad_video_costs_only_its_job_and_a_second_run_skips_the_rest(command, table):
    for expected in ("done", "skipped"):
        status, printed, _ = command("batch", table, "--workers", 2, "--json", "--method", "kfcm")
        reports = json.loads(printed)
        assert (status, [report["status"] for report in reports]) == (1, [expected, "failed", expected])
        assert "not a video" in reports[1]["problem"]
    assert Result(table.parent / "out" / "a").labels[0].frame == 3


@pytest.mark.usefixtures("engine")
def test_jobs_run_on_any_executor(clip, table):
    with ThreadPoolExecutor(2) as executor:
        finished = [outcome.job.output for outcome in batch(read_jobs(table), executor) if outcome.value]
    assert [clip.scores(Result(output)).min() > 0.9 for output in finished] == [True, True]


def test_a_dask_cluster_survives_a_killed_worker(command, make_clip, tmp_path):
    distributed = pytest.importorskip("distributed")
    clip = make_clip(count=60)
    rows = [f"{clip.path},{name},{' '.join(map(str, clip.box()))}" for name in "ab"]
    (tmp_path / "jobs.csv").write_text("\n".join(["video,output,box", *rows]))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options, silence_logs=50) as cluster, ThreadPoolExecutor(1) as background:

        def kill_in_mid_job():
            deadline = time.monotonic() + 60
            while len(list(tmp_path.glob("?/result.json"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.005)
            os.kill(cluster.workers[0].pid, getattr(signal, "SIGKILL", signal.SIGTERM))

        killed = background.submit(kill_in_mid_job)
        status, _, said = command(
            "batch", tmp_path / "jobs.csv", "--scheduler", cluster.scheduler_address, "--method=kfcm"
        )
        killed.result()
    assert status == 0, said
    assert [len(list(tmp_path.glob(f"{name}/masks/*.png"))) for name in "ab"] == [60, 60]


def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(tmp_path):
    text = "\ufeffMonday's clips\r\n\r\nVideo;Label;Output;Box;Frame\r\na b.mp4 ;;out;1,2,3,4;12,0\r\n;;;;\r\n"
    (tmp_path / "jobs.csv").write_bytes(text.encode())
    assert read_jobs(tmp_path / "jobs.csv") == [Job(tmp_path / "a b.mp4", tmp_path / "out", None, "1,2,3,4", 12)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("", "lists no job"), ("a.mp4,,out", "line 2 has no label"), ("a.mp4,a.png,out\nb.mp4,b.png,./out", "of line 2")],
)
def test_a_faulty_table_is_refused_before_any_job_runs(tmp_path, rows, cause):
    (tmp_path / "jobs.csv").write_text(f"video,label,output\n{rows}")
    with pytest.raises(InputError, match=cause):
        read_jobs(tmp_path / "jobs.csv")


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize("moment", ["3", "0.12s", "0:00.12", "0:00:00.1"])
def test_the_frame_column_takes_what_the_option_takes(table, moment):
    table.write_text(f"video,label,output,frame\na.mp4,a.png,out,{moment}")
    with ThreadPoolExecutor(1) as executor:
        [outcome] = batch(read_jobs(table), executor)
    assert Result(outcome.job.output).labels[0].frame == 3


@pytest.mark.parametrize("moment", ["12.5", "soon", "1:30 pm"])
def test_a_bad_frame_is_refused_with_forms_that_work(table, moment):
    table.write_text(f"video,label,output,frame\na.mp4,a.png,out,{moment}")
    with pytest.raises(InputError, match=r"line 2: frame .* neither a frame nor a time.* 120.* 4\.8s or 1:30"):
        read_jobs(table)
