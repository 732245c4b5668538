"""What a route or a job works with: the settings, the store, the queues and the other services."""

from illumap.client import Client
from illumap.jobs.queues import Queues
from illumap.settings import Settings
from illumap.store.database import connect


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = connect(settings)
        self.queues = Queues(self.store)
        # Jobs have their own retries, and a route should report an outage at once.
        self.search = Client(settings.search_url or settings.url, token=settings.secret, retries=0)
        self.phenotype = Client(settings.phenotype_url or settings.url, token=settings.secret, retries=0)
        self.cfd = Client(settings.cfd_url or settings.url, token=settings.secret, retries=0)
        self.surrogate = Client(settings.surrogate_url or settings.url, token=settings.secret, retries=0)
