"""When loaded code is kept, and when it is released."""

import asyncio
import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

from seaway.plugins.cache import MAX_IDLE, PluginCache
from seaway.settings import Settings
from tests.support.waiting import wait_for

AT_ONCE = Settings(classloader_cache_mode=False)


class Code:
    def __init__(self):
        self.loads, self.is_attached = 0, False

    def attach(self):
        assert not self.is_attached
        self.loads, self.is_attached = self.loads + 1, True

    def detach(self):
        assert self.is_attached
        self.is_attached = False


def use(cache, name, code, settings):
    with cache.using(name, code, settings):
        assert code.is_attached


def test_without_the_cache_mode_code_goes_with_its_last_reference():
    cache, code = PluginCache(), Code()
    with cache.using("a", code, AT_ONCE):
        use(cache, "a", code, AT_ONCE)
        assert (len(cache), code.is_attached) == (1, True)
    assert (len(cache), code.loads, code.is_attached) == (0, 1, False)


def test_idle_code_is_bounded_in_number_and_in_time_and_code_in_use_is_not():
    cache, busy, codes = PluginCache(), Code(), [Code() for _ in range(MAX_IDLE + 3)]
    with cache.using("busy", busy, Settings(classloader_idle_s=0.05)):
        for place, code in enumerate(codes):
            for _ in range(2):
                use(cache, str(place), code, Settings(classloader_idle_s=1))
        assert [(code.loads, code.is_attached) for code in codes] == [(1, False)] * 3 + [(1, True)] * MAX_IDLE
        wait_for(lambda: len(cache) == 1)
        assert busy.is_attached
    wait_for(lambda: not busy.is_attached)


def test_a_block_holds_what_its_threads_use_until_it_is_cancelled():
    cache, codes = PluginCache(), {"a": Code(), "b": Code()}

    async def pipeline(name, used):
        with cache.holding():
            for _ in range(3):
                await asyncio.to_thread(use, cache, name, codes[name], AT_ONCE)
            used.release()
            await asyncio.Event().wait()

    async def cancel_in_turn():
        used, left = asyncio.Semaphore(0), []
        tasks = [asyncio.create_task(pipeline(name, used)) for name in "aba"]
        for _ in tasks:
            await used.acquire()
        for task in tasks:
            task.cancel()
            await asyncio.wait([task])
            left.append([name for name, code in codes.items() if code.is_attached])
        return left

    assert asyncio.run(cancel_in_turn()) == [["a", "b"], ["a"], []]
    assert [code.loads for code in codes.values()] == [1, 1]


def test_threads_never_see_released_code_and_leave_none_behind():
    cache, codes = PluginCache(), [Code() for _ in range(2 * MAX_IDLE)]
    modes = AT_ONCE, Settings(classloader_idle_s=0.001)

    def churn(seed):
        chance = random.Random(seed)
        for _ in range(300):
            with cache.holding() if chance.random() < 0.5 else contextlib.nullcontext():
                for place in chance.choices(range(len(codes)), k=3):
                    use(cache, str(place), codes[place], chance.choice(modes))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(churn, range(4)))
    wait_for(lambda: not any(code.is_attached for code in codes))
