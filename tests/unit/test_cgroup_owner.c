/* The paths that container runtimes and systemd give their cgroups. */
#include "unit.h"

#include "base/memory.h"
#include "model/cgroup_owner.h"

#define HALF	    "0123456789abcdef0123456789abcdef"
#define ID	    HALF HALF
#define OUTER	    "ffffffffffffffffffffffffffffffff" HALF
#define POD	    "/kubepods.slice/kubepods-pod7c1e_42.slice"
#define UID	    "7c1e0a42-5b1d-4f0e-9d3c-0123456789ab"
#define ESCAPED_UID "7c1e0a42_5b1d_4f0e_9d3c_0123456789ab"
#define USER	    "/user.slice/user-1000.slice/user@1000.service"

static void check(char *(*derive)(const char *), const char *path, const char *expected)
{
	AUTO_FREE char *found = derive(path);

	if (strcmp(found ?: "none", expected) != 0)
		fail_msg("%s gives %s, not %s", path, found ?: "none", expected);
}

TEST(every_runtime_and_driver_gives_the_container_id)
{
	static const char *const paths[] = {
		"/docker/" ID,
		"/system.slice/docker-" ID ".scope",
		"/kubepods/burstable/pod7c1e-42/" ID,
		"/kubepods/besteffort/pod7c1e-42/crio-" ID,
		POD "/cri-containerd-" ID ".scope",
		POD "/crio-" ID ".scope/container",
		"/system.slice/containerd.service/kubepods-pod7c1e_42.slice:cri-containerd:" ID,
		"/libpod_parent/libpod-" ID,
		USER "/user.slice/libpod-" ID ".scope/container",
		"/system.slice/web.service/libpod-payload-" ID,
		"/docker/" OUTER "/kubepods/pod7c1e-42/" ID,
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		check(cgroup_container_id, paths[i], ID);
}

TEST(what_only_resembles_a_container_has_no_id)
{
	static const char *const paths[] = {
		"",
		"/",
		POD,
		"/system.slice/docker.service",
		"/docker/" HALF,
		"/docker/0" ID,
		"/docker/" HALF "0123456789abcdef0123456789abcdeg",
		POD "/crio-conmon-" ID ".scope",
		"/machine.slice/libpod-conmon-" ID ".scope",
		"/system.slice/var-lib-" ID ".mount",
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		check(cgroup_container_id, paths[i], "none");
}

TEST(either_driver_gives_the_uid_of_a_pod)
{
	static const char *const cases[][2] = {
		{ "/kubepods/pod" UID "/" ID, UID },
		{ "/kubepods/burstable/pod" UID "/crio-" ID, UID },
		{ "/kubepods.slice/kubepods-pod" ESCAPED_UID ".slice/docker-" ID ".scope", UID },
		{ "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod" ESCAPED_UID
		  ".slice/crio-conmon-" ID ".scope",
		  UID },
		{ "/kubelet.slice/kubelet-kubepods-burstable-pod" ESCAPED_UID ".slice", UID },
		{ "/system.slice/containerd.service/kubepods-pod" ESCAPED_UID
		  ".slice:cri-containerd:" ID,
		  UID },
		{ "/kubepods/burstable/pod" HALF, HALF },
		{ "/kubepods.slice/kubepods-burstable.slice", "none" },
		{ "/machine.slice/machine-libpod_pod_" ID ".slice/libpod-" ID ".scope", "none" },
		{ "/system.slice/podman.service", "none" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(cgroup_pod_uid, cases[i][0], cases[i][1]);
}

TEST(the_unit_is_the_innermost_service_or_scope)
{
	static const char *const cases[][2] = {
		{ "/system.slice/nginx.service", "nginx.service" },
		{ "/system.slice/systemd-udevd.service/udev", "systemd-udevd.service" },
		{ "/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service" },
		{ "/system.slice/_cpu.service", "cpu.service" },
		{ "/init.scope", "init.scope" },
		{ USER "/app.slice/pipewire.service", "pipewire.service" },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope" },
		{ "/system.slice", "none" },
		{ "/.service/a.services", "none" },
		{ "", "none" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(cgroup_systemd_unit, cases[i][0], cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_runtime_and_driver_gives_the_container_id),
		cmocka_unit_test(what_only_resembles_a_container_has_no_id),
		cmocka_unit_test(either_driver_gives_the_uid_of_a_pod),
		cmocka_unit_test(the_unit_is_the_innermost_service_or_scope),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
