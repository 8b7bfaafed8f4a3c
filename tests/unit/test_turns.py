import asyncio

from seaway_worker.turns import Turns


def test_turns_go_by_rank_then_arrival_and_skip_those_who_left():
    async def play():
        turns, order = Turns(1, lambda: 1, 60), []

        async def wait(name, rank):
            async with turns.take(name, rank):
                order.append(name)

        async with turns.take("first"):
            tasks = [asyncio.create_task(wait(*each)) for each in [("a", 1), ("b", 0), ("gone", 0), ("c", 1), ("d", 0)]]
            await asyncio.sleep(0)
            tasks[2].cancel()
        await asyncio.wait(tasks)
        return order, turns.is_unused

    assert asyncio.run(play()) == (["b", "d", "a", "c"], True)


def test_a_long_holder_makes_room_for_another_owner_but_not_for_itself():
    async def play():
        turns, admitted = Turns(1, lambda: 3, 0.01), asyncio.Queue()

        async def hold(name):
            async with turns.take(name):
                admitted.put_nowait(name)
                await asyncio.Event().wait()

        tasks = [asyncio.create_task(hold(name)) for name in ("big", "big", "small", "other", "last")]
        return [await admitted.get() for _ in range(3)], len(tasks)

    assert asyncio.run(play()) == (["big", "small", "other"], 5)
