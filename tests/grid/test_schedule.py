import subprocess
import sys

from studies import environment

COLLECTED_AS_RAY_STOPS = """
import gc, threading, time
from offdomain.grid.schedule import ray, running_ray

def collect_as_ray_stops():
    while ray.is_initialized():
        time.sleep(0.001)
    time.sleep(0.1)
    gc.collect()

with running_ray(None, gpus=0):
    gc.set_threshold(0)
    cycle = [ray.put(1)]
    cycle.append(cycle)
    del cycle
    threading.Thread(target=collect_as_ray_stops).start()
print("survived")
"""


def test_garbage_that_another_thread_collects_as_ray_stops_does_not_end_the_process(tmp_path):
    command = [sys.executable, "-c", COLLECTED_AS_RAY_STOPS]
    done = subprocess.run(
        command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=200
    )
    assert done.stdout == "survived\n", done.stderr
