from django.apps import AppConfig

from dashboard.batches.signals import texts_removed


class TracesConfig(AppConfig):
    name = "dashboard.traces"

    def ready(self) -> None:
        from dashboard.traces import expiry

        texts_removed.connect(expiry.expire_with_batches)
