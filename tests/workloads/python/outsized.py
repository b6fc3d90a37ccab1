"""Burns in a function whose name, path and table of lines are all beyond what is read of them."""

from workload import burn, warm_up

NAME = "long" * 200
SOURCE = (f"def {NAME}(x):\n    burn(0.2)\n" + "    x = x + x\n" * 20000 + "    burn(0.2)\n")

scope = {"burn": burn}
exec(compile(SOURCE, "/deep" * 200 + "/end.py", "exec"), scope)
warm_up()
scope[NAME](0)
