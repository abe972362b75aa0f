/* Whose a process is: its cgroups, its pod's folders, its service's name and its GC flags. */
#include "support/harness.h"

#include "common/os/gc_flags.h"
#include "common/os/place.h"
#include "host/service_name.h"
#include "util/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ID "3f9a1c2b4d5e00112233445566778899aabbccddeeff00112233445566778899"
#define UID "0a1b2c3d-1111-4222-8333-444455556666"
#define UID_IN_SLICE "0a1b2c3d_1111_4222_8333_444455556666"
#define STATIC_UID "0123456789abcdef0123456789abcdef"
#define POD_SLICE "kubepods-burstable-pod" UID_IN_SLICE ".slice"
#define USER_MANAGER "/user.slice/user-1000.slice/user@1000.service"
#define WORDS(text) (&(struct vmci_words){(char[]){text}, sizeof(text)})

TEST(a_cgroup_path_names_the_unit_the_container_and_the_pod) {
    static const struct {
        const char *paths, *unit, *container, *pod;
    } cases[] = {
        {"/system.slice/jetty9.service\n", "jetty9.service", "", ""},
        {"/system.slice/shop.service/workers\n", "shop.service", "", ""},
        {USER_MANAGER "\n" USER_MANAGER "/app.slice/a.service\n/user.slice\n", "a.service", "", ""},
        {"/docker/" ID "\n", "", ID, ""},
        {"/system.slice/docker-" ID ".scope\n", "", ID, ""},
        {"/machine.slice/libpod-" ID ".scope/container\n", "", ID, ""},
        {"/libpod_parent/libpod-" ID "\n", "", ID, ""},
        {"/system.slice/shop.service/libpod-payload-" ID "\n", "shop.service", ID, ""},
        {"/machine.slice/libpod-conmon-" ID ".scope\n", "libpod-conmon-" ID ".scope", "", ""},
        {"/kubepods/burstable/pod" UID "/" ID "\n", "", ID, UID},
        {"/kubepods/pod" STATIC_UID "/crio-" ID "\n", "", ID, STATIC_UID},
        {"/kubepods.slice/" POD_SLICE "/cri-containerd-" ID ".scope\n", "", ID, UID},
        {"/../../" POD_SLICE "/crio-" ID ".scope\n", "", ID, UID},
        {"/" POD_SLICE ":cri-containerd:" ID "\n", "", ID, UID},
        {"/jobs/" STATIC_UID "/tripod" UID "/0" ID "\n", "", "", ""},
        {"no path\n//\n/.service\n/cut.service", "", "", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_owner owner = cgroup_owner_parse(cases[i].paths);
        CU_ASSERT_STRING_EQUAL(owner.unit, cases[i].unit);
        CU_ASSERT_STRING_EQUAL(owner.container_id, cases[i].container);
        CU_ASSERT_STRING_EQUAL(owner.pod_uid, cases[i].pod);
    }
}

TEST(either_log_folder_names_the_pod) {
    static const char *const folders[] = {"pods",
                                          "pods/prod_shop-0_" UID,
                                          "pods/prod_shop-0_" UID "/web",
                                          "pods/prod_shop-0_" UID "/proxy",
                                          "containers",
                                          "containers/shop-0_prod_proxy-" ID ".log"};
    static const char *const containers[] = {NULL, "", "web", "", "", "proxy"};
    char root[] = "/tmp/vmctop-pods-XXXXXX", path[512];
    CU_ASSERT_FATAL(mkdtemp(root) != NULL);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        snprintf(path, sizeof path, "%s/%s", root, folders[i]);
        CU_ASSERT_EQUAL(mkdir(path, 0700), 0);
        struct pod_names names =
            pods_find(root, &(struct cgroup_owner){.container_id = ID, .pod_uid = UID});
        CU_ASSERT_STRING_EQUAL(names.space, containers[i] ? "prod" : "");
        CU_ASSERT_STRING_EQUAL(names.pod, containers[i] ? "shop-0" : "");
        CU_ASSERT_STRING_EQUAL(names.container, containers[i] ? containers[i] : "");
    }
    for (size_t i = COUNT_OF(folders); i-- > 0;) {
        snprintf(path, sizeof path, "%s/%s", root, folders[i]);
        rmdir(path);
    }
    rmdir(root);
}

TEST(a_service_is_named_after_its_owner_or_else_its_place) {
    static const struct {
        const char *paths, *program;
        uint64_t place;
        const char *service;
    } cases[] = {{"/jetty9.service\n", "start.jar", 1, "jetty9/start.jar"},
                 {"/shop.service\n", "shop", 0, "shop"},
                 {"/app-shop.service\n", "shop-1.4.2-SNAPSHOT.jar", 1, "app-shop/shop.jar"},
                 {"/run-reports.service\n", "log4j2.jar", 1, "run-reports/log4j2.jar"},
                 {"/worker@12.service\n", "w.py", 1, "worker/w.py"},
                 {"/tomcat@shop.service\n", "Bootstrap", 1, "tomcat/Bootstrap@000001"},
                 {USER_MANAGER "/shop.service\n", "app.js", 1, "shop/app.js"},
                 {USER_MANAGER "/gnome-terminal-server.service\n", "app.js", 1, "app.js@000001"},
                 {USER_MANAGER "/app-org.kde.konsole@9f.service\n", "app.js", 1, "app.js@000001"},
                 {"/session-3.scope\n", "app.js", 2, "app.js@000002"},
                 {"/pm2-root.service\n", "app.js", 1, "app.js@000001"},
                 {"/run-u7.service\n", "app.js", 1, "app.js@000001"},
                 {"/cron.service\n", "backup-1.0.jar", 0, "backup-1.0.jar"},
                 {"", "surefirebooter-20261231101500_3.jar", 1, "surefirebooter.jar@000001"}};
    char name[SERVICE_NAME_SIZE], other[SERVICE_NAME_SIZE];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_owner owner = cgroup_owner_parse(cases[i].paths);
        service_name(cases[i].program, cases[i].place, 0, &owner, &(struct pod_names){0}, name);
        CU_ASSERT_STRING_EQUAL(name, cases[i].service);
    }
    service_name("a.js", 1, 0, &(struct cgroup_owner){.container_id = "1"}, &(struct pod_names){0},
                 name);
    service_name("a.js", 1, 0, &(struct cgroup_owner){.container_id = "2"}, &(struct pod_names){0},
                 other);
    CU_ASSERT_STRING_NOT_EQUAL(name, other);
}

TEST(the_names_of_pods_and_logs_lose_what_changes_at_a_restart) {
    static const char *const pods[][2] = {{"shop-7d9f8b6c5d-x2x4z", "shop"},
                                          {"my-shop-29876540-qw8rt", "my-shop"},
                                          {"node-agent-x2x4z", "node-agent"},
                                          {"kafka-12", "kafka"},
                                          {"shop-admin", "shop-admin"},
                                          {"shop-frontend-x2x4z", "shop-frontend"},
                                          {"-0", "-0"}};
    static const char *const logs[][2] = {{"gc-7012-2026-12-31_10-08-37.log", "gc.log"},
                                          {"pid7_shop.log", "shop.log"},
                                          {"shop-312-2026-12-31_10-08-37.log", "shop.log"},
                                          {"312.gc.log", "gc.log"},
                                          {"web301.log", "web301.log"},
                                          {"gc-512m.log", "gc-512m.log"},
                                          {"gc-10.1.1.101.log", "gc-10.1.1.101.log"},
                                          {"node2.log", "node2.log"},
                                          {"7012", "7012"}};
    char name[SERVICE_NAME_SIZE];
    for (size_t i = 0; i < COUNT_OF(pods); i++) {
        service_name_of_pod(pods[i][0], name);
        CU_ASSERT_STRING_EQUAL(name, pods[i][1]);
    }
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        service_name_of_log(logs[i][0], name);
        CU_ASSERT_STRING_EQUAL(name, logs[i][1]);
    }
}

TEST(a_place_is_the_folders_and_not_the_other_arguments) {
    uint64_t app = vmci_place("/srv/a", WORDS("node\0app.js"), "app.js");
    CU_ASSERT_EQUAL(app, vmci_place("/srv/a (deleted)",
                                    WORDS("/bin/node\0-r\0x\0/srv/b/../a/./app.js\0w2"), "app.js"));
    CU_ASSERT_NOT_EQUAL(app, vmci_place("/srv/a", WORDS("node\0../b/app.js"), "app.js"));
    CU_ASSERT_NOT_EQUAL(app, vmci_place("/srv/b", WORDS("node\0/srv/a/app.js"), "app.js"));
    CU_ASSERT_EQUAL(vmci_place("/", WORDS("java\0-cp\0/a/x-1.jar:/b\0Main"), "Main"),
                    vmci_place("/", WORDS("java\0-cp\0/a/x-2.jar\0Main"), "Main"));
    CU_ASSERT_NOT_EQUAL(vmci_place("/", WORDS("java\0-cp\0/a/x.jar\0Main"), "Main"),
                        vmci_place("/", WORDS("java\0-cp\0/b/x.jar\0Main"), "Main"));
    CU_ASSERT_NOT_EQUAL(vmci_place("/", WORDS("java\0Zk\0zoo1.cfg"), "Zk"),
                        vmci_place("/", WORDS("java\0Zk\0zoo2.cfg"), "Zk"));
    CU_ASSERT_NOT_EQUAL(vmci_place("/", WORDS("java\0-jar\0start.jar\0jetty.base=a"), "start.jar"),
                        vmci_place("/", WORDS("java\0-jar\0start.jar\0jetty.base=b"), "start.jar"));
    CU_ASSERT_NOT_EQUAL(vmci_place("/", WORDS("java\0-cp\0x.jar\0shop.web.Main"), "Main"),
                        vmci_place("/", WORDS("java\0-cp\0x.jar\0shop.batch.Main"), "Main"));
    CU_ASSERT_EQUAL(vmci_place("/", WORDS("java\0Xml\0/tmp/start_4815162342.properties"), "Xml"),
                    vmci_place("/", WORDS("java\0Xml\0/tmp/start_271828182.properties"), "Xml"));
    /* Recordings hold names that are made from it. */
    CU_ASSERT_EQUAL(app, UINT64_C(0x5e16ba3265606c45));
}

TEST(only_listed_options_with_plain_values_are_gc_flags) {
    char flags[VMCI_GC_FLAGS_SIZE];
    vmci_gc_flags_of_jvm(
        "-Xmxsecret -Xmx1g -Xss -XX:+UseZGC=secret -XX:NewRatio=secret -XX:Secret=1 -XX: "
        "-XX:OnError='x -Xmn1m y' -XX:MaxRAMPercentage=75.0 \"-XX:-ZUncommit\" -XX:+ "
        "-XX:ShenandoahGCMode=generational -Xlog:gc:file=secret -Xms1gsecret",
        flags);
    CU_ASSERT_STRING_EQUAL(
        flags, "-Xmx1g -XX:MaxRAMPercentage=75.0 -XX:-ZUncommit -XX:ShenandoahGCMode=generational");
    vmci_gc_flags_of_process(
        "node", WORDS("node\0-r\0x\0--max_old_space_size=9\0a.js\0--expose-gc"),
        WORDS("JAVA_TOOL_OPTIONS=-Xmx1g\0NODE_OPTIONS=--title=x --max-semi-space-size=2"), flags);
    CU_ASSERT_STRING_EQUAL(flags, "--max-semi-space-size=2 --max_old_space_size=9");
    vmci_gc_flags_of_process("cpython", WORDS("python"), WORDS("A=1\0PYTHONMALLOC=malloc"), flags);
    CU_ASSERT_STRING_EQUAL(flags, "PYTHONMALLOC=malloc");
}

TEST(the_heaps_size_survives_too_many_flags) {
    char options[1024], flags[VMCI_GC_FLAGS_SIZE];
    size_t used = 0;
    for (int i = 0; i < 30; i++)
        used += (size_t)snprintf(options + used, sizeof options - used, "-XX:NewRatio=%d ", i);
    snprintf(options + used, sizeof options - used, "-Xmx1g");
    vmci_gc_flags_of_jvm(options, flags);
    CU_ASSERT_NSTRING_EQUAL(flags, "-Xmx1g -XX:NewRatio=0 ", 22);
    CU_ASSERT_STRING_EQUAL(strrchr(flags, ' '), " ...");
}
