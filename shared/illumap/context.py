"""What a route or a job works with: the settings, the store, the queues and the other services."""

from illumap.client import Client
from illumap.settings import Settings


class Context:
    def __init__(self, settings: Settings, *, has_store: bool = True) -> None:
        """A studio that runs alone has no store, nor the packages for one."""
        self.settings, self.has_store = settings, has_store
        if has_store:
            from illumap.jobs.queues import Queues
            from illumap.store.database import connect

            self.store = connect(settings)
            self.queues = Queues(self.store, migrate=settings.auto_migrate)
        # Jobs have their own retries, and a route should report an outage at once.
        self.search = Client(settings.search_url or settings.url, token=settings.secret, retries=0)
        self.phenotype = Client(settings.phenotype_url or settings.url, token=settings.secret, retries=0)
        self.cfd = Client(settings.cfd_url or settings.url, token=settings.secret, retries=0)
        self.surrogate = Client(settings.surrogate_url or settings.url, token=settings.secret, retries=0)
