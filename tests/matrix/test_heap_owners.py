"""heap suspects on every JDK, for the leaks that lead through the JDK's own threads, queues and loaders."""
import pytest

from leaks import SUSPECTS, named, start_leaks, suspects


@pytest.mark.parametrize("shape", ["threadLocal", "executorQueue", "expiringCache", "loaderOfAThread", "lruCache",
                                   "openLoader", "bufferPerThread", "trimmedDeque", "stack"])
def test_the_owner_is_named(host, jdk, shape):
    assert named(suspects(host, start_leaks(host, shape, jdk=jdk).pid)) == SUSPECTS[shape]
