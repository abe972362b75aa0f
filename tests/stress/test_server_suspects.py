"""`make test-servers`: heap suspects on Debian's Tomcat, H2, ZooKeeper, Guava and Netty, healthy and leaking."""
import pytest

from leaks import named, start_server, suspects, visit

LIBRARIES = "guava netty-common h2 zookeeper zookeeper-jute slf4j-api slf4j-nop metrics-core snappy-java".split()
TOMCAT = ["tomcat10-embed-core", "jakarta-annotation-api"]
OWNERS = {"guavaExpiring": ("Libraries$Quote", "Libraries.cache"),
          "nettyTimer": ("Libraries$Quote", "Libraries.quotes"),
          "h2Connections": ("org.h2.jdbc.JdbcConnection", "Libraries.open"),
          "zooKeeperNodes": ("org.apache.zookeeper.server.DataNode", "org.apache.zookeeper.server.NodeHashMapImpl.nodes"),
          "guavaBounded": None, "guavaFilling": None, "h2OnDisk": None, "h2Pool": None, "zooKeeperTidy": None}


@pytest.mark.parametrize("use", OWNERS)
def test_libraries(host, use):
    rows = suspects(host, start_server(host, "Libraries", LIBRARIES, use).pid)
    assert [(row["class"], row["holder"]) for row in rows] == ([OWNERS[use]] if OWNERS[use] else [])


def test_tomcats_sessions(host):
    tomcat = start_server(host, "TomcatSite", TOMCAT)
    visit(tomcat, 3000, keeps_cookie=True)
    assert suspects(host, tomcat.pid) == []
    visit(tomcat, 10000, keeps_cookie=False)
    assert named(suspects(host, tomcat.pid)) == [
        ("org.apache.catalina.session.StandardSession", 10001, "org.apache.catalina.session.ManagerBase.sessions")]


@pytest.mark.parametrize("use", ["copies", "tidy", "hook"])
def test_tomcats_class_loaders(host, use):
    leak = ("org.apache.catalina.loader.ParallelWebappClassLoader", 4, "java.lang.ApplicationShutdownHooks.hooks")
    assert named(suspects(host, start_server(host, "Redeploys", TOMCAT, use).pid)) == ([leak] if use == "hook" else [])
