"""Spark's configuration for each master. Nothing here starts Spark."""

import asyncio
import pickle
import sys
from pathlib import Path

import pytest

from seaway.errors import BadInput
from seaway.settings import Settings
from seaway_worker.engine.settings import SharedClasses, spark_setup
from seaway_worker.engine.task_slots import Stay, TaskSlots

KUBERNETES, STANDALONE = "k8s://https://127.0.0.1:6443", "spark://127.0.0.1:7077"
IMAGE = {"spark.kubernetes.container.image": "seaway-executor:1"}


@pytest.fixture(autouse=True)
def bare_environment(monkeypatch):
    for name in ("HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_HOME", "SPARK_CONF_DIR", "PYSPARK_PYTHON"):
        monkeypatch.delenv(name, raising=False)


def setup_for(master, spark=None):
    return spark_setup(Settings(spark_master=master, spark=spark or {}), Path("/scratch"), SharedClasses())


def test_kubernetes_gets_the_image_s_python_and_no_path_of_the_worker():
    own = IMAGE | {"spark.kubernetes.namespace": "data", "spark.driver.host": "seaway-0.seaway"}
    setup = setup_for(KUBERNETES, own)
    assert setup.is_cluster and setup.python == "python3"
    expected = own | {"spark.master": KUBERNETES, "spark.submit.deployMode": "client"}
    assert setup.values.items() >= (expected | {"spark.executorEnv.PYTHONPATH": "seaway-code"}).items()
    assert not {"spark.local.dir", "spark.driver.bindAddress", "spark.driver.extraClassPath"} & setup.values.keys()
    assert setup_for(KUBERNETES, IMAGE | {"spark.pyspark.python": "env/bin/python"}).python == "env/bin/python"


@pytest.mark.parametrize(
    ("master", "is_cluster"), [(None, False), ("local[*]", False), (STANDALONE, True), ("spark://a:1,b:2", True)]
)
def test_master_is_local_or_a_cluster(master, is_cluster):
    setup = setup_for(master)
    assert (setup.is_cluster, setup.python) == (is_cluster, sys.executable)
    assert setup_for(None, {"spark.master": master} if master else {}) == setup


@pytest.mark.parametrize(
    ("master", "spark", "words"),
    [
        ("127.0.0.1:7077", {}, "is not a Spark master.*spark://HOST:PORT"),
        ("spark://127.0.0.1", {}, "is not a Spark master"),
        ("yarn", {}, "HADOOP_CONF_DIR"),
        (KUBERNETES, {}, "spark.kubernetes.container.image"),
        (STANDALONE, {"spark.authenticate.secret": "${env:SEAWAY_NOT_SET}"}, "spark.authenticate.secret: The variable"),
    ],
)
def test_mistake_is_named(master, spark, words):
    with pytest.raises(BadInput, match=words):
        setup_for(master, spark)


def test_settings_pass_through_and_lists_are_added_to(caplog):
    own = {"spark.ui.enabled": "true", "spark.app.name": "ours", "spark.hadoop.a.b": "c"}
    lists = {"spark.jars": "/more.jar", "spark.executorEnv.PYTHONPATH": "/lib"}
    values = setup_for(STANDALONE, own | lists | {"spark.speculation": "true"}).values
    assert values.items() >= own.items()
    assert [values[name] for name in lists] == ["/more.jar", "seaway-code:/lib"]
    assert values["spark.speculation"] == "false" and "spark.speculation stays false" in caplog.text


def test_secrets_stay_off_the_command_line_and_out_of_tasks(monkeypatch):
    monkeypatch.setenv("WORD", "hush2")
    spark = {"spark.authenticate.secret": "hush1", "spark.hadoop.key": "${env:WORD}"}
    setup = setup_for(STANDALONE, spark)
    assert setup.secrets == spark | {"spark.hadoop.key": "hush2"} and "hush" not in repr(setup)
    assert setup.values["spark.redaction.regex"].endswith(r"|^spark\.hadoop\.key$")
    settings = Settings(spark=spark, kafka_security={"sasl.password": "hush"}, catalog_prewarm=["mysql://a:hush@b/c"])
    assert b"hush" not in pickle.dumps(settings)


@pytest.mark.parametrize(
    ("total", "lanes", "stay", "admitted"),
    [
        (2, 0, Stay.LONG, 2),
        (2, 3, Stay.LONG, 1),
        (16, 3, Stay.LONG, 13),
        (0, 1, Stay.LONG, 1),
        (2, 0, Stay.THROTTLED, 1),
        (4, 1, Stay.THROTTLED, 2),
        (2, 1, Stay.BRIEF, 20),
    ],
)
def test_long_tasks_leave_slots_free(total, lanes, stay, admitted):
    async def count():
        slots, inside, ending = TaskSlots(30), [], asyncio.Event()
        slots.total = total

        async def hold(stay):
            async with slots.take(stay):
                inside.append(stay)
                await ending.wait()

        holders = asyncio.gather(*map(hold, [Stay.BRIEF] * lanes + [stay] * 20))
        for _ in range(10):
            await asyncio.sleep(0)
        at_once = len(inside) - lanes
        ending.set()
        await holders
        return at_once, len(inside) - lanes

    assert asyncio.run(count()) == (admitted, 20)


def test_long_task_does_not_take_the_slot_of_a_brief_one():
    async def play():
        slots = TaskSlots(2)

        async def pass_through():
            async with slots.take(Stay.LONG):
                pass

        async with slots.take(Stay.LONG):
            async with slots.take(Stay.BRIEF):
                _, waiting = await asyncio.wait([second := asyncio.create_task(pass_through())], timeout=0.05)
                assert waiting
            await second

    asyncio.run(play())
