"""On a real cluster: a scheduler and two worker processes, all on loopback."""

import gc
import json
import pickle
from ipaddress import ip_address

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster, wait
from peers import assert_logistic_optimum, assert_svm_optimum, exactly
from shard_data import Computed, assert_same_optimum, assert_same_table, both, chunked, in_memory, rows
from typer.testing import CliRunner

import karush
from karush import HardMarginSVM, InputError, LogisticRegression, SoftMarginSVM
from karush.cli import app

X, LABELS = rows()
Y = LABELS["noisy"]
SHARDS = (10, 0, 107, 3)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health check, else on a fixed port
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def worker_processes(cluster):
    return [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]


def test_the_scheduler_the_nannies_and_the_workers_listen_on_loopback_alone(cluster, client):
    client.wait_for_workers(2)
    processes = [psutil.Process(), *worker_processes(cluster)]  # the first has the scheduler and the nannies
    assert len({process.pid for process in processes}) == 3
    for process in processes:
        hosts = [each.laddr.ip for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
        assert hosts and all(ip_address(host).is_loopback for host in hosts)


@pytest.mark.parametrize(
    ("kind", "labels", "options"),
    [
        (LogisticRegression, "noisy", {}),
        (LogisticRegression, "three", {"C": 2.0}),
        (SoftMarginSVM, "noisy", {"C": 0.5}),
        (HardMarginSVM, "clean", {}),
    ],
)
def test_empty_uneven_and_one_class_shards_give_the_optimum_in_memory(cluster, client, kind, labels, options):
    y, tasks = LABELS[labels], cluster.scheduler.n_tasks
    assert [len(set(part)) for part in np.split(y, np.cumsum(SHARDS)[:-1])] == [1, 0, len(set(y)), 1]
    assert_same_optimum(*both(kind, X, y, SHARDS, **options))
    assert cluster.scheduler.n_tasks > tasks


def test_sparse_blocks_give_the_optimum(client):
    thin = X * (abs(X) > 0.6)
    blocks = chunked(thin, SHARDS).map_blocks(sp.csr_matrix)
    solution = karush.solve(LogisticRegression(blocks, chunked(Y, SHARDS), C=1))
    assert_logistic_optimum(Computed(solution), thin, 2 * Y - 1, C=1)


def test_alpha_and_the_table_stay_on_the_workers_and_go_through_parquet(client, tmp_path):
    """Also when nothing else refers to the persisted data."""
    held = (chunked(X, SHARDS) + 0).persist()
    solution = karush.solve(HardMarginSVM(held, LABELS["clean"]))
    alpha, table, labels = solution.alpha, solution.table(), solution.predict(held)
    del held, solution
    gc.collect()

    assert isinstance(alpha, da.Array) and alpha.chunks == (SHARDS,)
    assert isinstance(table, dd.DataFrame) and table.npartitions == len(SHARDS)
    table.to_parquet(tmp_path)
    expected = in_memory(HardMarginSVM, X, LABELS["clean"])
    assert_same_table(pd.read_parquet(tmp_path), expected.table())
    assert alpha.compute() == exactly(expected.alpha)
    assert np.array_equal(labels.compute(), LABELS["clean"])


def test_a_bad_value_on_a_worker_is_the_callers_input_error(client):
    spoilt = X.copy()
    spoilt[118, 1] = np.nan
    with pytest.raises(InputError, match="row 118, column 'x2'"):
        LogisticRegression(chunked(spoilt, SHARDS), Y)


def received(client, kind, n):
    """The bytes of each result that reaches the client, from building a model to printing its solution."""
    sizes = []

    def get(*arguments, **options):
        result = client.get(*arguments, **options)
        sizes.append(len(pickle.dumps(result)))
        return result

    large, labels = rows(n)
    with dask.config.set(scheduler=get):
        solution = karush.solve(kind(chunked(large, n // 2), chunked(labels["noisy"], n // 2), C=1))
        passes = len(sizes)
        assert solution.status == "optimal" and passes <= 30
        assert "Certified optimal" in str(solution)
    return sizes


@pytest.mark.parametrize("kind", [LogisticRegression, SoftMarginSVM])
def test_only_sums_and_a_bounded_set_of_rows_reach_the_client(client, working_rows, kind):
    """The rows are a sample to start from, or the working set. The bounds do not grow with n."""
    row = 8 * (X.shape[1] + 4)  # with its number, label, cost and α
    for n in (10_000, 80_000):
        sizes = received(client, kind, n)
        assert max(sizes) < working_rows * row and np.median(sizes) < 2000
        assert sum(sizes) < 2 * working_rows * row


def test_the_command_solves_parquet_files_on_the_cluster(cluster, tmp_path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=Y)
    frame[:50].to_parquet(tmp_path / "0.parquet", index=False)
    frame[50:].to_parquet(tmp_path / "1.parquet", index=False)
    tasks = cluster.scheduler.n_tasks
    line = ["solve", str(tmp_path / "*.parquet"), "--model", "logistic", "--C", "1", "--json"]
    result = CliRunner().invoke(app, [*line, "--scheduler", cluster.scheduler_address])

    assert result.exit_code == 0, result.output
    answer, expected = json.loads(result.stdout), in_memory(LogisticRegression, X, Y, C=1)
    assert answer["status"] == "optimal" and answer["w"] == exactly(expected.w)
    assert cluster.scheduler.n_tasks > tasks


def test_killing_a_worker_in_mid_solve_changes_nothing(cluster, client, working_rows):
    large, labels = rows(10_000)
    held, y = (chunked(large, 2500) + 0).persist(), labels["noisy"]
    wait(held)
    holder = next(iter(client.who_has(held).values()))[0]  # so a part of the data dies with it
    victim = next(psutil.Process(n.pid) for n in cluster.workers.values() if n.worker_address == holder)
    messages = []

    def kill(message):
        messages.append(message)
        if len(messages) == 2:
            victim.kill()

    solution = karush.solve(SoftMarginSVM(held, y), progress=kill)

    assert len(messages) > 2 and holder not in client.nthreads()
    assert_svm_optimum(Computed(solution), large, 2 * y - 1, 1.0)
    with dask.config.set(scheduler="synchronous"):
        undisturbed = karush.solve(SoftMarginSVM(chunked(large, 2500), y))
    assert (solution.objective, solution.b, *solution.w) == (
        undisturbed.objective,
        undisturbed.b,
        *undisturbed.w,
    )
