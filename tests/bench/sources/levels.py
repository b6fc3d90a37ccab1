"""Spins below 30 different functions until it is killed, as laps.c does."""

SOURCE = "def level_1():\n    while True:\n        pass\n" + "".join(
    f"class Level{n}:\n    def run():\n        level_{n - 1}()\nlevel_{n} = Level{n}.run\n"
    for n in range(2, 29))

exec(compile(SOURCE + "level_28()", "/srv/app/lib/python/site-packages/shop/levels.py", "exec"))
