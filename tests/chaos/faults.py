"""The system under test, and the things that are done to it."""

import contextlib
import signal
import threading
import time

from tests.support.redis_server import RedisServer
from tests.support.summary_server import SummaryServer
from tests.support.workers import WorkerProcess

LEASE_SECONDS = 2
WORKERS = 3


class System:
    def __init__(self, folder, chance):
        self.folder, self._chance = folder, chance
        self.redis = RedisServer(folder / "redis", "--appendonly", "yes", "--appendfsync", "always")
        self.summarizer = SummaryServer(delay=0.05)
        self.wakeups_sent_as = 1  # How many times each wake-up is sent.
        self._workers, self._thaws, self._logs = [], [], 0

    def __enter__(self):
        self._stack = contextlib.ExitStack()
        self._stack.enter_context(self.redis)
        self._stack.enter_context(self.summarizer)
        self._stack.callback(lambda: [worker.kill() for worker in self._workers])
        self._workers += (self._start_worker() for _ in range(WORKERS))
        return self

    def __exit__(self, *_):
        self._stack.close()

    def tamper_with_wakeups(self, pc):
        send = pc._runtime.wake
        pc._runtime.wake = lambda conversation: [send(conversation) for _ in range(self.wakeups_sent_as)]

    def faults(self):
        """Each with its weight."""
        return {
            self.kill_worker: 1,
            self.freeze_worker: 2,
            self.kill_redis: 1,
            self.drop_wakeups: 2,
            self.double_wakeups: 2,
            self.hang_summarizer: 1,
            self.fail_summarizer: 1,
            self.derange_summarizer: 2,
        }

    def kill_worker(self):
        index = self._chance.randrange(WORKERS)
        self._workers[index].kill()
        self._workers[index] = self._start_worker()

    def freeze_worker(self):
        """Often for longer than its leases, so that it wakes up with stale work in hand."""
        worker = self._chance.choice(self._workers)
        worker.send(signal.SIGSTOP)
        self._thaws.append(
            threading.Timer(self._chance.uniform(0.2, 1.6) * LEASE_SECONDS, worker.send, [signal.SIGCONT])
        )
        self._thaws[-1].start()

    def kill_redis(self):
        self.redis.kill()
        time.sleep(self._chance.uniform(0, 0.4))
        self.redis.start()

    def drop_wakeups(self):
        self.wakeups_sent_as = 0

    def double_wakeups(self):
        self.wakeups_sent_as = 2

    def hang_summarizer(self):
        self.summarizer.mode = self._chance.choice(["hang", "drip"])

    def fail_summarizer(self):
        self.summarizer.mode = self._chance.choice(["fail", "429", "disconnect", "html"])

    def derange_summarizer(self):
        self.summarizer.mode = self._chance.choice(["lie", "lie", "nonsense", "cut_off", "refusal"])

    def relent(self):
        """Ends the lasting faults, and restarts any worker that quit because Redis was down at its start."""
        self.summarizer.mode, self.wakeups_sent_as = "honest", 1
        for index, worker in enumerate(self._workers):
            if worker.process.poll() is not None:
                self._workers[index] = self._start_worker()

    def await_thaws(self):
        for timer in self._thaws:
            timer.join()

    def worker_output(self):
        return [line for log in self.folder.glob("worker-*.log") for line in log.read_text().splitlines()]

    def _start_worker(self):
        self._logs += 1
        with (self.folder / f"worker-{self._logs}.log").open("w") as log:
            return WorkerProcess(
                self.redis.url,
                output=log,
                environment=self.summarizer.environment,
                lease_seconds=LEASE_SECONDS,
                summarizer_timeout=2,
                summarizer_cooldown=1,
            )
