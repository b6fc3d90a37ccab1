"""The unit as it is installed, under Debian 12's systemd, beside another user's Node.js."""

import re

from harness.compiled import NODE, SCRIPTS, is_whole
from harness.programs import BUILD, ROOT, output_of
from harness.scripts import assert_nearly_all

SCENARIOS = {
    "paranoid_service": """
        export PATH=$PATH:/usr/bin
        until [ -S /run/systemd/private ]; do sleep 0.2; done
        systemctl is-system-running --wait || true
        mkdir -p /etc/default
        echo 'PROFILE_OPTIONS=-F 99 --interval 2s' >/etc/default/profile
        echo 'u shop 1000' >/usr/lib/sysusers.d/shop.conf
        systemd-sysusers
        systemctl start profile
        while systemctl -q is-active profile; do sleep 0.2; done
        journalctl --sync
        journalctl -o cat -t profile >paranoid_service.err
    """,
    "service": """
        sysctl -qw kernel.perf_event_paranoid=2
        systemd-run --unit cart -p User=shop -p PrivateTmp=yes node /scripts/split.js 600
        systemctl restart profile
        invocation=$(systemctl show --value -p InvocationID profile)
        # Until its tables are compiled, a stack has no script frames.
        until profile report -f /var/lib/profile --since 1s 2>/dev/null | grep -q split.js; do
            systemctl is-active profile cart
            sleep 2
        done
        since=$(($(date +%s) + 4))
        sleep 9
        systemctl stop profile cart
        systemctl show --value -p ExecMainStatus profile >service.status
        journalctl --sync
        journalctl -o cat _SYSTEMD_INVOCATION_ID=$invocation >service.err
        profile report -f --by cgroup --since @$since /var/lib/profile >service.folded
        stat -c '%U %G %a' /var/lib/profile /var/lib/profile/* >service.out
    """,
}


def folders(_suite, folder):
    output_of("make", "-s", "-C", ROOT, "install", f"BUILD={BUILD}", f"DESTDIR={folder}/installed")
    return {"/": BUILD / "roots/systemd", "/usr/local": folder / "installed/usr/local",
            "/scripts": SCRIPTS}


class Checks:
    append = "systemd.firstboot=no"

    def test_debians_paranoia_stops_it_with_the_cure(self, recordings):
        assert re.search("perf_event_paranoid is 3; .*set that sysctl to 2",
                         recordings["paranoid_service"].text("err"))

    def test_it_runs_and_stops_without_a_word(self, recordings):
        run = recordings["service"]
        assert (run.text("status"), run.text("err")) == ("0\n", "")
        assert set(run.text("out").splitlines()) == {"profile profile 750", "profile profile 640"}

    def test_another_users_jit_has_its_frames_and_its_unit(self, recordings):
        def is_aside(stack):
            """The JIT's own thread, which is slow in an emulator; or the end of the process."""
            return "do_exit" in stack or any("OptimizingCompileDispatcher" in f for f in stack)

        cart = recordings["service"].folded.under("/system.slice/cart.service").where(
            lambda stack: not is_aside(stack))
        assert_nearly_all(cart, lambda stack: is_whole(stack) and "work" in NODE.names_in(stack))
        assert {"total", "tax", "ship"} <= {name for stack in cart for name in NODE.names_in(stack)}
