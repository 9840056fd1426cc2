import subprocess
import sys

from skmultilinear._command import contenders


def test_the_main_job_prints_its_table():
    command = [sys.executable, "-m", "skmultilinear"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert all(name in lines[-11] for name in contenders())
    label, *means = lines[-1].split()
    assert label == "mean"
    assert len(means) == len(contenders())
    assert all(5 < float(mean) <= 100 for mean in means)
