"""A sweep on a cluster of two processes."""

import os

import hlolift
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(processes=True, **settings) as cluster, Client(cluster) as client:
        yield client


def test_an_executable_runs_on_each_worker(client):
    cube = hlolift.compile("main { x = s32[] parameter(0)  square = multiply(x, x)  y = multiply(square, x) }")
    assert client.gather(client.map(cube, range(20))) == [x**3 for x in range(20)]

    def call():
        return get_worker().name, os.getpid(), int(cube(3))

    calls = [client.submit(call, workers=[worker], pure=False).result() for worker in client.nthreads()]
    assert [value for _, _, value in calls] == [27, 27]
    assert len({pid for _, pid, _ in calls} - {os.getpid()}) == 2


def test_a_jitted_function_runs_there_too(client):
    total = hlolift.jit(lambda x: (x * x).sum())
    assert client.submit(total, np.arange(4)).result() == 14
